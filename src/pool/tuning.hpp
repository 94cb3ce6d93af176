// Every number of the pool's policy. A *share* is a divisor.
//
// "Without" gives what the pool loses if the rule is taken out: the change over all of traces/, on
// the simulated device with 80 GB and on slabs, unless it says otherwise.
#pragma once

#include "base/size.hpp"

namespace cistern::core::tuning {

// ---- Growth

// The allowance is this share of the limit. No step by slabs, and no unit of virtual memory, is
// larger than that. Without: 3.4 times the driver calls.
inline constexpr std::size_t allowance_share = 512;

// The most allowance for the host's memory, whose cost is by the byte and not by the call. Without,
// on pinned memory: the footprint is 5% larger.
inline constexpr std::size_t host_allowance = 8 * MiB;

// A pool grows by at least this share of what it holds, and its target exceeds its peak by the same
// share. Without: 62% more driver calls.
inline constexpr std::size_t growth_share = 32;

// The least step for large blocks, as a share of the allowance. Without: 2.8 times the driver
// calls.
inline constexpr std::size_t step_share = 2;

// The same for small blocks. Without: 41% more driver calls.
inline constexpr std::size_t small_step_share = 16;

// Blocks up to this size have memory of their own. Without, on virtual memory: the footprint is 4%
// larger.
inline constexpr std::size_t largest_small_block = MiB;

// A plan for growth ignores free pieces below this share of the request, which may be very many.
// Without, on virtual memory: the worst trace's smallest budget is 2% larger.
inline constexpr std::size_t sliver_share = 4;

// ---- Near the limit

// A pool whose peak is within this share of its limit does nothing to fit. Without, on virtual
// memory: the footprint is 4% larger.
inline constexpr std::size_t roomy_share = 8;

// On virtual memory, blocks whose sizes differ by this factor are kept apart. Without, for results
// that lie among a thousand larger temporaries: the smallest budget is 60% larger.
inline constexpr std::size_t unlike_ratio = 2;

// A block may leave unused, of a slab that it pins, this share of the room above the peak. Without:
// the smallest budget is 17% larger.
inline constexpr std::size_t tolerance_share = 16;

// What pinned slabs leave unused counts so many times against that room. Without: the worst trace's
// smallest budget is 13% larger.
inline constexpr std::size_t stranded_weight = 3;

// Once pinned slabs leave this share of the limit unused, new slabs are cut to size. Without: the
// worst trace's smallest budget is 16% larger.
inline constexpr std::size_t stranded_share = 64;

// ---- Several queues

// Busy queues may grow the pool by this share of its peak before one waits for another. Without the
// waits: the worst footprint is 9 times as large. Idle slabs may pile up by as much. Without that
// bound, under a limit of five times the peak: the worst footprint is 3 times as large.
inline constexpr std::size_t busy_slack_share = 3;

// A queue borrows room for up to so many large blocks at once. Without: 26% more misses.
inline constexpr std::size_t blocks_per_loan = 4;

// After so many searches in a row that find no better fit elsewhere, a queue takes loose fits
// again. One that finds its lenders busy skips as many searches. Without either, on virtual memory:
// 48% or 64% more calls to queues.
inline constexpr std::size_t most_fruitless_searches = 16;

// A marker on an out-of-order queue is a barrier, which costs as much as several launches. So such
// a queue may have this many times the pending limit. Without, on such queues: 26% more calls to
// them.
inline constexpr std::size_t barrier_factor = 4;

// A miss asks so many queues at once, so that no call visits every queue. Without, spread over 64
// busy queues: 13% more calls to them.
inline constexpr std::size_t lenders_at_a_time = 8;

// A queue that has missed so often after lending no longer lends to other threads. Without, on 16
// threads: 3.3 times as slow.
inline constexpr std::size_t most_misses_after_lending = 4;

// So many freed blocks may wait for one marker. Without, on out-of-order queues and with sizes
// divided by 1,024: 18% more driver calls.
inline constexpr std::size_t most_gathered_blocks = 8192;

// ---- A slab for each block, as under `cistern run` on a CPU

// So many idle slabs are kept, and no more, since every miss looks at them all. Without them: 82%
// more driver calls.
inline constexpr std::size_t most_idle_blocks = 64;

}  // namespace cistern::core::tuning
