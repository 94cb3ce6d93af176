/// @file
/// SYCL's own memory calls, on Cistern: for code that allocates by device and context, and frees
/// without naming a queue. It needs only C++17, and every failure is a `sycl::exception`.
///
/// Give each queue to add_queue() before it uses a block. Blocks then follow the rules of a
/// cistern::queue_group: a new one is idle, and a freed one waits for the work on every queue.
#pragma once

#include <cistern/cistern.h>
#include <sycl/sycl.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace cistern::usm {

/// Throws the failure of a call to the C interface.
inline void check(cistern_status status) {
  if (status == CISTERN_SUCCESS) return;
  const bool is_shortage = status == CISTERN_OUT_OF_MEMORY;
  throw sycl::exception{is_shortage ? sycl::errc::memory_allocation : sycl::errc::invalid,
                        cistern_last_error()};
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

  operator cistern_queue() const noexcept { return queue_.get(); }

private:
  std::shared_ptr<cistern_queue_s> queue_;
};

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

  const char* file = nullptr;
  unsigned line = 0;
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

/// @name As SYCL's
/// @{
template <class T = std::byte>
[[nodiscard]] T* malloc_device(std::size_t count, const sycl::device& on,
                               const sycl::context& context,
                               call_site place = call_site::current()) {
  return allocate<T>(handle{context, on}, CISTERN_KIND_DEVICE, count, place);
}

template <class T = std::byte>
[[nodiscard]] T* malloc_shared(std::size_t count, const sycl::device& on,
                               const sycl::context& context,
                               call_site place = call_site::current()) {
  return allocate<T>(handle{context, on}, CISTERN_KIND_SHARED, count, place);
}

template <class T = std::byte>
[[nodiscard]] T* malloc_host(std::size_t count, const sycl::context& context,
                             call_site place = call_site::current()) {
  return allocate<T>(handle{context}, CISTERN_KIND_PINNED, count, place);
}

inline void free(const void* block, const sycl::context& context) {
  if (block != nullptr) check(cistern_deallocate(handle{context}, const_cast<void*>(block)));
}
/// @}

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
