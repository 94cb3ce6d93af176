/// @file
/// Raw memory from the default pools.
#pragma once

#include <cistern/export.h>
#include <cistern/error.hpp>
#include <cistern/kind.hpp>
#include <cistern/queue.hpp>
#include <cistern/untyped.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace cistern {

/// A live block, as lookup() finds it.
struct block_info {
  void* start;        ///< Its first byte.
  std::size_t bytes;  ///< Its size.
  kind memory;        ///< Its kind.
  device owner;       ///< The device whose pool holds it.
};

/// Where a pointer leads, as locate() finds it.
struct location {
  kind memory;                  ///< kind::host for pageable memory.
  std::optional<device> owner;  ///< None for pageable memory.
};

namespace detail {

template <class T>
std::size_t bytes_in(std::size_t count) {
  if (count > SIZE_MAX / sizeof(T)) throw_too_many(count, sizeof(T));
  return count * sizeof(T);
}

/// `options`, aligned for a T as well. A bad alignment stays bad, to be reported.
template <class T>
decltype(auto) aligned_for(const allocation_options& options) {
  if constexpr (alignof(T) <= 256) {
    return (options);
  } else {
    allocation_options stricter = options;
    if (stricter.alignment != 0 && alignof(T) % stricter.alignment == 0)
      stricter.alignment = alignof(T);
    return stricter;
  }
}

}  // namespace detail

/// Allocates `count` uninitialised elements. Null if `count` is 0.
/// @throws out_of_memory if the budget or the device is exhausted.
/// @throws out_of_range if the size overflows.
/// @throws invalid_argument for a bad alignment.
template <class T>
[[nodiscard]] T* allocate(queue_ref q, std::size_t count, kind memory = kind::device,
                          const allocation_options& options = {}) {
  return static_cast<T*>(
      untyped::allocate(q, detail::bytes_in<T>(count), memory, detail::aligned_for<T>(options)));
}

/// As allocate(), but returns null if the memory cannot be had.
template <class T>
[[nodiscard]] T* try_allocate(queue_ref q, std::size_t count, kind memory = kind::device,
                              const allocation_options& options = {}) {
  try {
    return cistern::allocate<T>(q, count, memory, options);
  } catch (const out_of_memory&) {
    return nullptr;
  } catch (const out_of_range&) {
    return nullptr;
  }
}

/// Frees a block of any pool, once the work submitted to `q` so far is done with it. Never blocks,
/// except on a queue_group without members, and submits nothing except in check mode. Null does
/// nothing.
/// @throws invalid_pointer for a double or foreign free, which changes nothing.
CISTERN_API void deallocate(queue_ref q, const void* pointer);

/// Also holds the block until `events` have finished. On an out-of-order queue they stand in for
/// the queue, so they must cover all its uses of the block.
CISTERN_API void deallocate(queue_ref q, const void* pointer, const after_events& events);

/// Takes over plain USM of the queue's context, so that deallocate() frees it in queue order. A
/// pooled block needs nothing.
/// @throws invalid_pointer for anything else, or if it has been adopted already.
CISTERN_API void adopt_usm(queue_ref q, void* pointer);

/// Gives up a block, and returns plain USM with its contents, for `sycl::free`. A pooled block is
/// copied, which waits for the queues that use it. Adopted USM comes back as it is.
/// @throws invalid_pointer if no live block of USM starts there.
/// @throws out_of_memory if the driver has no room for the copy. The block is then unchanged.
[[nodiscard]] CISTERN_API void* release_usm(queue_ref q, void* pointer);

/// Resizes a block and keeps its contents, in place where it can. The block keeps its pool, its
/// declared queues, its alignment and its label. Null allocates device memory, and a count of 0
/// frees. If it throws, the block is unchanged.
template <class T>
  requires std::is_trivially_copyable_v<T>
[[nodiscard]] T* reallocate(queue_ref q, T* pointer, std::size_t count,
                            const allocation_options& options = {}) {
  return static_cast<T*>(untyped::reallocate(q, pointer, detail::bytes_in<T>(count), SIZE_MAX,
                                             detail::aligned_for<T>(options)));
}

/// Declares that `q` is about to use the block around `pointer`. This orders `q` after the block's
/// previous life, and holds the block at its free until `q` has passed. Memory from elsewhere is
/// ignored.
/// @throws context_mismatch if `q` cannot reach the block, invalid_pointer if it has been freed.
CISTERN_API void used_on(queue_ref q, const void* pointer);

/// The live block around any pointer, in any pool.
[[nodiscard]] CISTERN_API std::optional<block_info> lookup(const void* pointer);

/// The kind and device of any pointer: into a pool, into USM of the queue's context, or else into
/// what counts as pageable memory.
[[nodiscard]] CISTERN_API location locate(queue_ref q, const void* pointer);

/// In check mode: waits for pending frees, inspects every block now, and returns the findings since
/// the last call. Each has also been printed.
CISTERN_API std::vector<std::string> check_memory();

}  // namespace cistern
