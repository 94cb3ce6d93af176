// Standard containers are expected to throw std::bad_alloc, and Cistern's allocators out_of_memory.
// A class that derives from both has two std::exception bases, so a handler for that misses it. The
// language cannot say which to prefer, but libstdc++ leaves the choice to the thrown type_info.
#include "api/bad_alloc.hpp"

#include <cxxabi.h>

#include <memory>
#include <new>

namespace cistern::detail {
namespace {

struct out_of_memory_in_container final : out_of_memory, std::bad_alloc {
  explicit out_of_memory_in_container(const out_of_memory& cause) noexcept : out_of_memory{cause} {}
  [[nodiscard]] const char* what() const noexcept override { return out_of_memory::what(); }
};

#ifdef __GLIBCXX__
struct first_matching_base final : abi::__class_type_info {
  first_matching_base() : __class_type_info{typeid(out_of_memory).name()} {}

  using __class_type_info::__do_upcast;
  bool __do_upcast(const __class_type_info* wanted, void** object) const override {
    auto* const thrown = static_cast<out_of_memory_in_container*>(*object);
    const auto as = [&]<class Base>(Base* base) {
      *object = base;
      return typeid(Base).__do_upcast(wanted, object);
    };
    return as(static_cast<out_of_memory*>(thrown)) || as(static_cast<std::bad_alloc*>(thrown));
  }
};
#endif

}  // namespace

void throw_as_bad_alloc(const out_of_memory& cause) {
#ifdef __GLIBCXX__
  static auto* const type = new first_matching_base;  // exceptions may be thrown during exit
  using thrown = out_of_memory_in_container;
  abi::__cxa_throw(new (abi::__cxa_allocate_exception(sizeof(thrown))) thrown{cause}, type,
                   [](void* object) { std::destroy_at(static_cast<thrown*>(object)); });
#else
  throw out_of_memory_in_container{cause};
#endif
}

}  // namespace cistern::detail
