/// @file
/// Allocation without a queue argument, with the kind of memory chosen at run time.
#pragma once

#include <cistern/export.h>
#include <cistern/memory.hpp>

#include <cstddef>

namespace cistern {

/// Allocates on the process's default queue. Blocks are idle when handed out, aligned to 256 bytes,
/// and freed in the order of their device's default queue.
class CISTERN_API default_allocator {
public:
  /// Unified (shared) memory unless told otherwise.
  explicit default_allocator(kind memory = kind::shared) noexcept : kind_{memory} {}

  [[nodiscard]] kind memory_kind() const noexcept { return kind_; }

  /// Null for 0 bytes.
  [[nodiscard]] void* allocate(std::size_t bytes, allocation_options options = {}) const;

  /// Keeps the first `bytes_in_use` bytes, or as many as both sizes hold. Null allocates, and a
  /// size of 0 frees.
  [[nodiscard]] void* reallocate(void* pointer, std::size_t bytes,
                                 std::size_t bytes_in_use = SIZE_MAX,
                                 allocation_options options = {}) const;

  void deallocate(const void* pointer) const;

  bool operator==(const default_allocator&) const = default;

private:
  kind kind_;
};

/// The queue of every default_allocator: that of `device{}`, until set_default_queue() is called.
[[nodiscard]] CISTERN_API queue default_queue();

/// Makes `q` its device's default queue, and that device the one for default allocators. Live
/// blocks stay valid, on whatever device they are.
/// @throws context_mismatch as device::set_default_queue() does.
CISTERN_API void set_default_queue(queue_ref q);

}  // namespace cistern
