// Stands in for the USM functions and queue constructors of DPC++'s libsycl. Declaring the types is
// enough to get the same symbols.
#include <memory>

#include "intercept/shim.hpp"

#pragma GCC visibility push(default)
namespace sycl {
inline namespace _V1 {  // NOLINT(bugprone-reserved-identifier): DPC++'s own
class context;
class device;
class property_list;
class queue;
namespace detail {
struct code_location;
class context_impl;
}  // namespace detail
namespace usm {
enum class alloc { host, device, shared, unknown };  // NOLINT(performance-enum-size)
}
}  // namespace _V1
}  // namespace sycl
#pragma GCC visibility pop

namespace cistern::intercept {
namespace {

template <class Function>
Function* original_of(Function* stand_in) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(stand_in), &self);
  return original<Function>(self.dli_sname);
}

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
  const void* const q = std::is_same_v<Owner, sycl::queue> ? std::addressof(owner) : nullptr;
  if (call.route() == nullptr || !call.route()->deallocate(pointer, q))
    pass_through(pointer, owner, where);
}

// The runtime still counts a freed block as part of its slab.
template <class Context>
sycl::usm::alloc pointer_type(sycl::usm::alloc (*pass_through)(const void*, Context&),
                              const void* pointer, Context& c) {
  const nested call;
  if (call.route() != nullptr && call.route()->is_freed(pointer)) return sycl::usm::alloc::unknown;
  return pass_through(pointer, c);
}

// Constructors and functions that return a queue both take its address first, and references after.
using queue_maker = void*(void*, void*, void*, void*, void*, void*, void*, void*, void*);

void* make_queue(queue_maker* maker, bool from_native_handle, void* self, auto... arguments) {
  const nested call;
  void* const result = maker(self, arguments...);
  if (call.route() == nullptr) return result;
  call.route()->note_queue(self, from_native_handle);
  if (from_native_handle) call.route()->note_native_handle();
  return result;
}

}  // namespace
}  // namespace cistern::intercept

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CISTERN_LIST(...) __VA_ARGS__

#define CISTERN_ALLOCATION(name, kind, parameters, arguments)                                   \
  void* name(CISTERN_LIST parameters, const detail::code_location& where) {                     \
    using function = void*(CISTERN_LIST parameters, const detail::code_location&);              \
    static function* const pass_through = cistern::intercept::original_of<function>(name);      \
    return cistern::intercept::allocate(pass_through, usm::alloc::kind, CISTERN_LIST arguments, \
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

#define CISTERN_QUEUE_MAKER(native, symbol)                                                 \
  extern "C" void* symbol(void* self, void* a, void* b, void* c, void* d, void* e, void* f, \
                          void* g, void* h) {                                               \
    static auto* const maker =                                                              \
        cistern::intercept::original<cistern::intercept::queue_maker>(#symbol);             \
    return cistern::intercept::make_queue(maker, native, self, a, b, c, d, e, f, g, h);     \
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
      cistern::intercept::original_of<void(void*, const queue&, const detail::code_location&)>(
          free);
  cistern::intercept::deallocate(pass_through, pointer, q, where);
}

void free(void* pointer, const context& c, const detail::code_location& where) {
  static auto* const pass_through =
      cistern::intercept::original_of<void(void*, const context&, const detail::code_location&)>(
          free);
  cistern::intercept::deallocate(pass_through, pointer, c, where);
}

usm::alloc get_pointer_type(const void* pointer, const context& c) {
  static auto* const pass_through = cistern::intercept::original_of(get_pointer_type);
  return cistern::intercept::pointer_type(pass_through, pointer, c);
}

// From libsycl.so.9 on, the one above is inline and calls this.
namespace detail {
usm::alloc get_pointer_type(const void* pointer, context_impl& c) {
  static auto* const pass_through = cistern::intercept::original_of(get_pointer_type);
  return cistern::intercept::pointer_type(pass_through, pointer, c);
}
}  // namespace detail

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
