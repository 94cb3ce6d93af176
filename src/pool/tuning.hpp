// The numbers of the policy that both backings have in common. A *share* is a divisor.
#pragma once

#include "base/size.hpp"

namespace cistern::core::tuning {

// ---- Growth

// A pool may hold this share of its limit beyond what its peak calls for.
inline constexpr std::size_t allowance_share = 512;
// The most allowance for the host's memory, whose cost is by the byte and not by the call.
inline constexpr std::size_t host_allowance = 8 * MiB;
// Of the allowance, the first step of growth. Small blocks grow by no more at a time.
inline constexpr std::size_t first_step_share = 8;
// Of what the pool holds, the least step of growth.
inline constexpr std::size_t growth_share = 24;
inline constexpr std::size_t small_growth_share = 4;
// Of the limit, the largest step that a request does not need.
inline constexpr std::size_t finest_step_share = 256;

// ---- Several queues

// So many questions to queues earn the pool one percent of slack. They cost about a driver call.
inline constexpr std::size_t polls_per_percent = 16;
inline constexpr std::size_t most_slack = 35;
// A fit is loose if it leaves more than this share of the peak.
inline constexpr std::size_t loose_fit_share = 24;
inline constexpr std::size_t lenders_at_a_time = 8;
// Behind one marker.
inline constexpr std::size_t most_gathered_blocks = 8192;

}  // namespace cistern::core::tuning
