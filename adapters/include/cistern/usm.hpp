/// @file
/// SYCL 2020's allocation functions, on Cistern: write `cistern::usm::` for `sycl::`. It needs only
/// C++17, and every failure is a `sycl::exception`. A shortage throws, where SYCL returns null.
///
/// Blocks follow the rules of a cistern::queue_group: a new one is idle, and a freed one is reused
/// after the work so far on every queue of the context that Cistern knows. It knows each queue that
/// has allocated or freed here, or has been given to add_queue().
#pragma once

#include <cistern/cistern.h>
#include <cistern/detail/usm.h>
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace cistern::usm {

/// Throws the failure of a call to the C interface.
inline void check(cistern_status status) {
  if (status == CISTERN_SUCCESS) return;
  sycl::errc code = sycl::errc::invalid;
  if (status == CISTERN_OUT_OF_MEMORY) code = sycl::errc::memory_allocation;
  if (status == CISTERN_UNSUPPORTED) code = sycl::errc::feature_not_supported;
  throw sycl::exception{code, cistern_last_error()};
}

/// Owns a `cistern_queue`, and stands wherever one does.
class handle {
public:
  /// Adopts the queue.
  explicit handle(sycl::queue q) {
    cistern_queue made = nullptr;
    check(cistern_queue_adopt(&q, &made));
    queue_.reset(made, cistern_queue_release);
  }

  /// The context's group, allocating on this device.
  handle(sycl::context context, sycl::device on) {
    cistern_queue made = nullptr;
    check(cistern_queue_group(&context, &on, &made));
    queue_.reset(made, cistern_queue_release);
  }

  /// The context's group, where the device does not matter.
  explicit handle(const sycl::context& context) : handle{context, context.get_devices().front()} {}

  /// So that the C functions take it.
  operator cistern_queue() const noexcept { return queue_.get(); }

private:
  std::shared_ptr<cistern_queue_s> queue_;
};

/// For a queue that uses blocks, but is not given to any allocation or free.
inline void add_queue(const sycl::queue& q) { check(cistern_queue_join_group(handle{q})); }

/// The queue's work so far is still waited for.
inline void remove_queue(const sycl::queue& q) { check(cistern_queue_leave_group(handle{q})); }

/// The line of source that an allocation is put down to. C++17 has no `std::source_location`.
struct call_site {
  /// As a default argument, the line of the call.
  static constexpr call_site current(const char* file = __builtin_FILE(),
                                     unsigned line = __builtin_LINE()) noexcept {
    return {file, line};
  }

  const char* file = nullptr;  ///< Null if it is unknown.
  unsigned line = 0;           ///< 0 if it is unknown.
};

/// The size of `count` elements. Throws `code` if it overflows.
template <class T>
std::size_t bytes_in(std::size_t count, sycl::errc code = sycl::errc::invalid) {
  if (count > SIZE_MAX / sizeof(T)) throw sycl::exception{code, "the size of this array overflows"};
  return count * sizeof(T);
}

/// Null for a count of 0.
template <class T = std::byte>
[[nodiscard]] T* allocate(const handle& on, cistern_kind kind, std::size_t count,
                          call_site place = call_site::current()) {
  const std::size_t bytes = bytes_in<T>(count, sycl::errc::memory_allocation);
  const cistern_allocation_options options{alignof(T) > 256 ? alignof(T) : 0,
                                           CISTERN_READY_AUTOMATIC, nullptr};
  void* block = nullptr;
  check(cistern_allocate_at(on, kind, bytes, &options, place.file, place.line, &block));
  return static_cast<T*>(block);
}

/// The last argument of an allocation: SYCL's properties, or the line to put the block down to.
/// SYCL 2020 defines no property for USM, and those of its implementations are ignored.
struct properties {
  properties(call_site where = call_site::current()) noexcept : place{where} {}
  template <class List, class = std::enable_if_t<std::is_convertible_v<List, sycl::property_list>>>
  properties(const List& /*list*/, call_site where = call_site::current()) noexcept
      : place{where} {}

  call_site place;  ///< The line that findings and traces give for the block.
};

/// @cond
namespace detail {

template <class... Objects>
[[gnu::noinline]] cistern_usm_group remember(const cistern_usm_key& key, const Objects&... where) {
  cistern_usm_group group = nullptr;
  check(cistern_usm_remember(&key, handle{where...}, &group));
  return group;
}

inline cistern_usm_key key_of(const sycl::queue& q) { return {std::hash<sycl::queue>{}(q), 0, 0}; }
inline cistern_usm_key key_of(const sycl::context& context) {
  return {0, std::hash<sycl::context>{}(context), 0};
}
inline cistern_usm_key key_of(const sycl::context& context, const sycl::device& on) {
  return {0, std::hash<sycl::context>{}(context), std::hash<sycl::device>{}(on)};
}

// `where` is a queue, a context, or a context and a device.
template <class... Objects>
cistern_usm_group group_of(const Objects&... where) {
  const cistern_usm_key key = detail::key_of(where...);
  const cistern_usm_group known = cistern_usm_recall(&key);
  return known != nullptr ? known : detail::remember(key, where...);
}

template <class T, class... Objects>
T* allocate(std::size_t alignment, std::size_t count, sycl::usm::alloc kind, call_site place,
            const Objects&... where) {
  using element = std::conditional_t<std::is_void_v<T>, std::byte, T>;
  constexpr std::size_t strictest = std::size_t{1} << 47U;  // and the largest block
  if ((alignment & (alignment - 1)) != 0 || alignment > strictest) return nullptr;
  if (kind == sycl::usm::alloc::unknown) return nullptr;
  cistern_kind memory = CISTERN_KIND_DEVICE;
  if (kind == sycl::usm::alloc::host) memory = CISTERN_KIND_PINNED;
  if (kind == sycl::usm::alloc::shared) memory = CISTERN_KIND_SHARED;

  const std::size_t bytes = bytes_in<element>(count, sycl::errc::memory_allocation);
  void* block = nullptr;
  const cistern_status status =
      cistern_usm_allocate(detail::group_of(where...), memory, bytes,
                           std::max(alignment, alignof(element)), place.file, place.line, &block);
  check(status == CISTERN_OUT_OF_RANGE ? CISTERN_OUT_OF_MEMORY : status);
  return static_cast<T*>(block);
}

template <class Object>
void free(const void* block, const Object& where) {
  if (block != nullptr && cistern_usm_is_forked() == 0)
    check(cistern_usm_free(detail::group_of(where), const_cast<void*>(block)));
}

}  // namespace detail
/// @endcond

/// @name As SYCL's
/// Without a type, `count` is in bytes and the result is a `void*`. The result is null for a count
/// of 0, and for an alignment that is not a power of two.
/// @{

/// Allocates device memory.
template <class T = void>
T* malloc_device(std::size_t count, const sycl::queue& q, properties with = call_site::current()) {
  return detail::allocate<T>(0, count, sycl::usm::alloc::device, with.place, q);
}
template <class T = void>
T* malloc_device(std::size_t count, const sycl::device& on, const sycl::context& context,
                 properties with = call_site::current()) {
  return detail::allocate<T>(0, count, sycl::usm::alloc::device, with.place, context, on);
}

/// Allocates pinned host memory.
template <class T = void>
T* malloc_host(std::size_t count, const sycl::queue& q, properties with = call_site::current()) {
  return detail::allocate<T>(0, count, sycl::usm::alloc::host, with.place, q);
}
template <class T = void>
T* malloc_host(std::size_t count, const sycl::context& context,
               properties with = call_site::current()) {
  return detail::allocate<T>(0, count, sycl::usm::alloc::host, with.place, context);
}

/// Allocates shared memory.
template <class T = void>
T* malloc_shared(std::size_t count, const sycl::queue& q, properties with = call_site::current()) {
  return detail::allocate<T>(0, count, sycl::usm::alloc::shared, with.place, q);
}
template <class T = void>
T* malloc_shared(std::size_t count, const sycl::device& on, const sycl::context& context,
                 properties with = call_site::current()) {
  return detail::allocate<T>(0, count, sycl::usm::alloc::shared, with.place, context, on);
}

/// Allocates memory of the given kind.
template <class T = void>
T* malloc(std::size_t count, const sycl::queue& q, sycl::usm::alloc kind,
          properties with = call_site::current()) {
  return detail::allocate<T>(0, count, kind, with.place, q);
}
template <class T = void>
T* malloc(std::size_t count, const sycl::device& on, const sycl::context& context,
          sycl::usm::alloc kind, properties with = call_site::current()) {
  return detail::allocate<T>(0, count, kind, with.place, context, on);
}

/// As malloc_device(), aligned to `alignment` bytes.
template <class T = void>
T* aligned_alloc_device(std::size_t alignment, std::size_t count, const sycl::queue& q,
                        properties with = call_site::current()) {
  return detail::allocate<T>(alignment, count, sycl::usm::alloc::device, with.place, q);
}
template <class T = void>
T* aligned_alloc_device(std::size_t alignment, std::size_t count, const sycl::device& on,
                        const sycl::context& context, properties with = call_site::current()) {
  return detail::allocate<T>(alignment, count, sycl::usm::alloc::device, with.place, context, on);
}

/// As malloc_host(), aligned to `alignment` bytes.
template <class T = void>
T* aligned_alloc_host(std::size_t alignment, std::size_t count, const sycl::queue& q,
                      properties with = call_site::current()) {
  return detail::allocate<T>(alignment, count, sycl::usm::alloc::host, with.place, q);
}
template <class T = void>
T* aligned_alloc_host(std::size_t alignment, std::size_t count, const sycl::context& context,
                      properties with = call_site::current()) {
  return detail::allocate<T>(alignment, count, sycl::usm::alloc::host, with.place, context);
}

/// As malloc_shared(), aligned to `alignment` bytes.
template <class T = void>
T* aligned_alloc_shared(std::size_t alignment, std::size_t count, const sycl::queue& q,
                        properties with = call_site::current()) {
  return detail::allocate<T>(alignment, count, sycl::usm::alloc::shared, with.place, q);
}
template <class T = void>
T* aligned_alloc_shared(std::size_t alignment, std::size_t count, const sycl::device& on,
                        const sycl::context& context, properties with = call_site::current()) {
  return detail::allocate<T>(alignment, count, sycl::usm::alloc::shared, with.place, context, on);
}

/// As malloc(), aligned to `alignment` bytes.
template <class T = void>
T* aligned_alloc(std::size_t alignment, std::size_t count, const sycl::queue& q,
                 sycl::usm::alloc kind, properties with = call_site::current()) {
  return detail::allocate<T>(alignment, count, kind, with.place, q);
}
template <class T = void>
T* aligned_alloc(std::size_t alignment, std::size_t count, const sycl::device& on,
                 const sycl::context& context, sycl::usm::alloc kind,
                 properties with = call_site::current()) {
  return detail::allocate<T>(alignment, count, kind, with.place, context, on);
}

/// Frees a pooled block without blocking. USM from SYCL's own functions goes to `sycl::free`.
inline void free(const void* block, const sycl::queue& q) { detail::free(block, q); }
/// The same, but it may block while Cistern knows no queue of the context.
inline void free(const void* block, const sycl::context& context) { detail::free(block, context); }
/// @}

/// As SYCL's. Its blocks are put down to the line that made it.
template <class T, sycl::usm::alloc Kind, std::size_t Alignment = 0>
class usm_allocator {
  static_assert(Kind == sycl::usm::alloc::host || Kind == sycl::usm::alloc::shared,
                "a standard container touches its elements on the host");
  static_assert((Alignment & (Alignment - 1)) == 0, "an alignment is a power of two");

public:
  /// The type of the elements.
  using value_type = T;
  /// A container takes the allocator along when it is assigned.
  using propagate_on_container_copy_assignment = std::true_type;
  /// A container takes the allocator along when it is moved.
  using propagate_on_container_move_assignment = std::true_type;
  /// A container takes the allocator along when it is swapped.
  using propagate_on_container_swap = std::true_type;

  /// The same allocator for another type.
  template <class U>
  struct rebind {
    /// That allocator.
    using other = usm_allocator<U, Kind, Alignment>;
  };

  usm_allocator(const sycl::context& context, const sycl::device& on,
                properties with = call_site::current())
      : context_{context},
        device_{Kind == sycl::usm::alloc::host ? context.get_devices().front() : on},
        place_{with.place} {
    if (!device_.has(Kind == sycl::usm::alloc::host ? sycl::aspect::usm_host_allocations
                                                    : sycl::aspect::usm_shared_allocations))
      throw sycl::exception{sycl::errc::feature_not_supported, "the device lacks this kind of USM"};
  }
  usm_allocator(const sycl::queue& q, properties with = call_site::current())
      : usm_allocator{q.get_context(), q.get_device(), with} {
    add_queue(q);
  }
  template <class U>
  usm_allocator(const usm_allocator<U, Kind, Alignment>& other) noexcept
      : context_{other.context_}, device_{other.device_}, place_{other.place_} {}

  /// Moving copies, since a container that was moved from still uses its allocator.
  usm_allocator(const usm_allocator&) noexcept = default;
  usm_allocator& operator=(const usm_allocator&) = default;
  ~usm_allocator() = default;

  /// Allocates `count` elements, which the host may touch at once.
  [[nodiscard]] T* allocate(std::size_t count) {
    return detail::allocate<T>(Alignment, count, Kind, place_, context_, device_);
  }
  /// Frees a block, as free() does.
  void deallocate(T* block, std::size_t /*count*/) { detail::free(block, context_); }

  template <class U, sycl::usm::alloc OtherKind, std::size_t OtherAlignment>
  bool operator==(const usm_allocator<U, OtherKind, OtherAlignment>& other) const noexcept {
    return Kind == OtherKind && Alignment == OtherAlignment && context_ == other.context_ &&
           device_ == other.device_;
  }
  template <class U, sycl::usm::alloc OtherKind, std::size_t OtherAlignment>
  bool operator!=(const usm_allocator<U, OtherKind, OtherAlignment>& other) const noexcept {
    return !(*this == other);
  }

private:
  template <class, sycl::usm::alloc, std::size_t>
  friend class usm_allocator;

  sycl::context context_;
  sycl::device device_;
  call_site place_;
};

/// Copies after the queue's earlier work, and returns when that has finished.
template <class T>
void copy(const sycl::queue& q, const T* from, T* to, std::size_t count) {
  check(cistern_copy(handle{q}, from, to, bytes_in<T>(count)));
}

/// Writes `count` copies of a value, in queue order.
template <class T>
void fill(const sycl::queue& q, T* to, const T& value, std::size_t count) {
  check(cistern_fill(handle{q}, to, count, &value, sizeof value));
}

}  // namespace cistern::usm
