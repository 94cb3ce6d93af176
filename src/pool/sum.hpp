#pragma once

#include <cistern/statistics.hpp>

#include <algorithm>

namespace cistern::core {

// Adds one pool's statistics to those of several. The pools need not have had their peaks at one
// time, so the peak of live bytes is a lower bound, and that of reserved bytes an upper one.
inline void add_to(statistics& sum, const statistics& s) {
  sum.live_bytes += s.live_bytes;
  sum.live_blocks += s.live_blocks;
  sum.reserved_bytes += s.reserved_bytes;
  sum.pending_bytes += s.pending_bytes;
  sum.largest_free_bytes = std::max(sum.largest_free_bytes, s.largest_free_bytes);
  sum.peak_live_bytes = std::max({sum.peak_live_bytes, s.peak_live_bytes, sum.live_bytes});
  sum.peak_reserved_bytes += s.peak_reserved_bytes;
  sum.allocations += s.allocations;
  sum.driver_allocations += s.driver_allocations;
  sum.driver_frees += s.driver_frees;
  sum.queue_calls += s.queue_calls;
}

}  // namespace cistern::core
