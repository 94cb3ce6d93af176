#include "devices/sycl/kernels.hpp"

#include "base/guarded.hpp"
#include "base/life.hpp"

namespace cistern {
namespace {

// Never destroyed: a program removes its kernels from a static destructor.
auto& kernels_of_programs() {
  static auto* const sets = new core::guarded<std::vector<const detail::kernel_set*>>;
  return *sets;
}

}  // namespace

const detail::kernel_set* on_sycl::kernels_for(const device& on) {
  static constexpr detail::compiled_kernels<backend::in_library> own;
  if (on.runs_library_kernels()) return &own;
  return kernels_of_programs().with([&](const auto& sets) {
    const auto set = std::ranges::find_if(sets, [&](auto* s) { return s->runs_on(on.handle); });
    return set != sets.end() ? *set : nullptr;
  });
}

void detail::add_kernels(const kernel_set& set) {
  kernels_of_programs().with([&](auto& sets) { sets.push_back(&set); });
}

void detail::remove_kernels(const kernel_set& set) noexcept {
  if (!core::forked) kernels_of_programs().with([&](auto& sets) { std::erase(sets, &set); });
}

}  // namespace cistern
