/// @file
/// What a pool holds and what it has done.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cistern {

/// A snapshot of one pool.
struct statistics {
  std::size_t live_bytes = 0;            ///< Requested and not yet freed.
  std::size_t live_blocks = 0;           ///< Allocations not yet freed.
  std::size_t reserved_bytes = 0;        ///< Held from the driver.
  std::size_t pending_bytes = 0;         ///< Freed, but not yet back among the free blocks.
  std::size_t largest_free_bytes = 0;    ///< The largest single free block.
  std::size_t peak_live_bytes = 0;       ///< Exact on one thread; sampled when threads overlap.
  std::size_t peak_reserved_bytes = 0;   ///< Always exact.
  std::uint64_t allocations = 0;         ///< Blocks handed out so far.
  std::uint64_t driver_allocations = 0;  ///< Slabs or mappings asked of the driver.
  std::uint64_t driver_frees = 0;        ///< Slabs or mappings given back.
  std::uint64_t queue_calls = 0;         ///< Times that the pool marked, polled or awaited a queue.

  /// Calls that took memory from the driver or gave it back.
  [[nodiscard]] std::uint64_t driver_calls() const noexcept {
    return driver_allocations + driver_frees;
  }
};

/// What a pool's spillable buffers have on the host, and what has moved.
struct spill_statistics {
  std::size_t spilled_bytes = 0;       ///< On the host alone.
  std::size_t host_bytes = 0;          ///< Those, and host copies of buffers that are back.
  std::uint64_t spills = 0;            ///< Times that a buffer left the device.
  std::uint64_t bytes_copied_out = 0;  ///< Less than was spilled, if buffers were only read.
  std::uint64_t bytes_copied_in = 0;
};

}  // namespace cistern
