// Stands in for the USM functions and queue constructors of DPC++'s libsycl. It includes no SYCL
// header and links no SYCL library: declaring the types is enough to get the same symbols.
#include <dlfcn.h>

#include <memory>
#include <utility>

#include "preload/protocol.hpp"

#pragma GCC visibility push(default)
namespace sycl {
inline namespace _V1 {  // NOLINT(bugprone-reserved-identifier): DPC++'s own
class context;
class device;
class property_list;
class queue;
namespace detail {
struct code_location;
}
namespace usm {
enum class alloc { host, device, shared, unknown };  // NOLINT(performance-enum-size)
}
}  // namespace _V1
}  // namespace sycl
#pragma GCC visibility pop

namespace cistern::preload {
namespace {

constexpr std::string_view supported_runtime = "libsycl.so.8";

const library& runtime() {
  static const auto* const found = new library{library::find("libsycl")};
  return *found;
}

// The function that the program would have called.
template <class Function>
Function* original(const char* symbol) {
  static void* const handle = dlopen(runtime().path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(handle, symbol));
}

template <class Function>
Function* original_of(Function* stand_in) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(stand_in), &self);
  return original<Function>(self.dli_sname);
}

const router* load_router() {
  const auto give_up = [](const std::string& why) {
    write_journal(remark, "nothing was intercepted: " + why);
    return nullptr;
  };
  if (library::find(supported_runtime).path.empty()) {
    return give_up("this runtime's version is not supported. The program uses " + runtime().path +
                   ", and Cistern was built for " + std::string{supported_runtime});
  }
  const std::string own = library::find("libcistern_preload").path;
  const std::string folder = own.substr(0, own.rfind('/') + 1);
  char* const path = realpath((folder + "libcistern_router.so").c_str(), nullptr);
  void* const handle = path != nullptr ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : nullptr;
  std::free(path);  // NOLINT(cppcoreguidelines-no-malloc)
  if (handle == nullptr) {
    const char* const cause = dlerror();
    return give_up(std::string{"the router does not load with this runtime's version: "} +
                   (cause != nullptr ? cause : "it is missing"));
  }
  return static_cast<const router*>(dlsym(handle, "cistern_router"));
}

const router* the_router() {
  static const router* const loaded = load_router();
  return loaded;
}

// The router and the runtime make USM calls of their own, which must pass through.
thread_local bool inside = false;

class nested {
public:
  nested() : was_inside_{std::exchange(inside, true)} {}
  nested(const nested&) = delete;
  nested& operator=(const nested&) = delete;
  ~nested() { inside = was_inside_; }

  [[nodiscard]] const router* route() const { return was_inside_ ? nullptr : the_router(); }

private:
  bool was_inside_;
};

// Each argument's type says what it is.
void describe(usm_request& r, std::size_t number) { r.alignment = std::exchange(r.bytes, number); }
void describe(usm_request& r, sycl::usm::alloc kind) { r.kind = static_cast<char>(kind); }
void describe(usm_request& r, const sycl::queue& q) { r.queue = std::addressof(q); }
void describe(usm_request& r, const sycl::device& d) { r.device = std::addressof(d); }
void describe(usm_request& r, const sycl::context& c) { r.context = std::addressof(c); }
void describe(usm_request& r, const sycl::property_list& p) { r.properties = std::addressof(p); }
void describe(usm_request& r, const sycl::detail::code_location& l) {
  r.code_location = std::addressof(l);
}

template <class... Arguments>
[[gnu::always_inline]] inline void* allocate(void* (*pass_through)(Arguments...),
                                             sycl::usm::alloc kind,
                                             std::type_identity_t<Arguments>... arguments) {
  usm_request request{.kind = static_cast<char>(kind), .caller = __builtin_return_address(0)};
  (describe(request, arguments), ...);
  const nested call;
  void* result = nullptr;
  if (call.route() != nullptr && call.route()->allocate(request, result)) return result;
  return pass_through(arguments...);
}

template <class Owner>
void deallocate(void (*pass_through)(void*, const Owner&, const sycl::detail::code_location&),
                void* pointer, const Owner& owner, const sycl::detail::code_location& where) {
  const nested call;
  if (call.route() == nullptr || !call.route()->deallocate(pointer))
    pass_through(pointer, owner, where);
}

// Constructors and functions that return a queue both take its address first, and references after.
using queue_maker = void*(void*, void*, void*, void*, void*, void*, void*, void*, void*);

void* make_queue(queue_maker* maker, bool from_native_handle, void* self, auto... arguments) {
  const nested call;
  void* const result = maker(self, arguments...);
  if (call.route() != nullptr) call.route()->note_queue(self, from_native_handle);
  return result;
}

}  // namespace
}  // namespace cistern::preload

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CISTERN_LIST(...) __VA_ARGS__

#define CISTERN_ALLOCATION(name, kind, parameters, arguments)                                 \
  void* name(CISTERN_LIST parameters, const detail::code_location& where) {                   \
    using function = void*(CISTERN_LIST parameters, const detail::code_location&);            \
    static function* const pass_through = cistern::preload::original_of<function>(name);      \
    return cistern::preload::allocate(pass_through, usm::alloc::kind, CISTERN_LIST arguments, \
                                      where);                                                 \
  }

// Every function comes with and without properties...
#define CISTERN_FORMS(name, kind, parameters, arguments)                            \
  CISTERN_ALLOCATION(name, kind, parameters, arguments)                             \
  CISTERN_ALLOCATION(name, kind, (CISTERN_LIST parameters, const property_list& p), \
                     (CISTERN_LIST arguments, p))

// ...and with and without an alignment.
#define CISTERN_FAMILY(plain, aligned, kind, parameters, arguments)                     \
  CISTERN_FORMS(plain, kind, (std::size_t n, CISTERN_LIST parameters),                  \
                (n, CISTERN_LIST arguments))                                            \
  CISTERN_FORMS(aligned, kind, (std::size_t a, std::size_t n, CISTERN_LIST parameters), \
                (a, n, CISTERN_LIST arguments))

#define CISTERN_QUEUE_MAKER(native, symbol)                                                        \
  extern "C" void* symbol(void* self, void* a, void* b, void* c, void* d, void* e, void* f,        \
                          void* g, void* h) {                                                      \
    static auto* const maker = cistern::preload::original<cistern::preload::queue_maker>(#symbol); \
    return cistern::preload::make_queue(maker, native, self, a, b, c, d, e, f, g, h);              \
  }

#define CISTERN_QUEUE_CONSTRUCTOR(parameters)                   \
  CISTERN_QUEUE_MAKER(false, _ZN4sycl3_V15queueC1E##parameters) \
  CISTERN_QUEUE_MAKER(false, _ZN4sycl3_V15queueC2E##parameters)
// NOLINTEND(bugprone-macro-parentheses)

#pragma GCC visibility push(default)
namespace sycl {
inline namespace _V1 {  // NOLINT(bugprone-reserved-identifier)

// clang-format off
CISTERN_FAMILY(malloc_device, aligned_alloc_device, device, (const queue& q), (q))
CISTERN_FAMILY(malloc_device, aligned_alloc_device, device, (const device& d, const context& c), (d, c))
CISTERN_FAMILY(malloc_shared, aligned_alloc_shared, shared, (const queue& q), (q))
CISTERN_FAMILY(malloc_shared, aligned_alloc_shared, shared, (const device& d, const context& c), (d, c))
CISTERN_FAMILY(malloc_host, aligned_alloc_host, host, (const queue& q), (q))
CISTERN_FAMILY(malloc_host, aligned_alloc_host, host, (const context& c), (c))
CISTERN_FAMILY(malloc, aligned_alloc, unknown, (const queue& q, usm::alloc k), (q, k))
CISTERN_FAMILY(malloc, aligned_alloc, unknown, (const device& d, const context& c, usm::alloc k), (d, c, k))
// clang-format on

void free(void* pointer, const queue& q, const detail::code_location& where) {
  static auto* const pass_through =
      cistern::preload::original_of<void(void*, const queue&, const detail::code_location&)>(free);
  cistern::preload::deallocate(pass_through, pointer, q, where);
}

void free(void* pointer, const context& c, const detail::code_location& where) {
  static auto* const pass_through =
      cistern::preload::original_of<void(void*, const context&, const detail::code_location&)>(
          free);
  cistern::preload::deallocate(pass_through, pointer, c, where);
}

// The runtime still counts a freed block as part of its slab.
usm::alloc get_pointer_type(const void* pointer, const context& c) {
  static auto* const pass_through = cistern::preload::original_of(get_pointer_type);
  const cistern::preload::nested call;
  return call.route() != nullptr && call.route()->is_freed(pointer) ? usm::alloc::unknown
                                                                    : pass_through(pointer, c);
}

}  // namespace _V1
}  // namespace sycl

// clang-format off
// NOLINTBEGIN(bugprone-reserved-identifier)
CISTERN_QUEUE_CONSTRUCTOR(P17_cl_command_queueRKNS0_7contextERKSt8functionIFvNS0_14exception_listEEE)
CISTERN_QUEUE_CONSTRUCTOR(RKNS0_6deviceERKSt8functionIFvNS0_14exception_listEEERKNS0_13property_listE)
CISTERN_QUEUE_CONSTRUCTOR(RKNS0_7contextERKNS0_15device_selectorERKNS0_13property_listE)
CISTERN_QUEUE_CONSTRUCTOR(RKNS0_7contextERKNS0_15device_selectorERKSt8functionIFvNS0_14exception_listEEERKNS0_13property_listE)
CISTERN_QUEUE_CONSTRUCTOR(RKNS0_7contextERKNS0_6deviceERKNS0_13property_listE)
CISTERN_QUEUE_CONSTRUCTOR(RKNS0_7contextERKNS0_6deviceERKSt8functionIFvNS0_14exception_listEEERKNS0_13property_listE)
CISTERN_QUEUE_MAKER(true, _ZN4sycl3_V16detail10make_queueEmiRKNS0_7contextEPKNS0_6deviceEbRKNS0_13property_listERKSt8functionIFvNS0_14exception_listEEENS0_7backendE)
// NOLINTEND(bugprone-reserved-identifier)
// clang-format on
#pragma GCC visibility pop
