#pragma once

#include "base/size.hpp"

namespace cistern::core::tuning {
inline constexpr std::size_t allowance_share = 512;
inline constexpr std::size_t host_allowance = 8 * MiB;
inline constexpr std::size_t growth_share = 32;
inline constexpr std::size_t step_share = 2;
inline constexpr std::size_t small_step_share = 16;
inline constexpr std::size_t largest_small_block = MiB;
inline constexpr std::size_t room_share = 4;
inline constexpr std::size_t tolerance_share = 32;
inline constexpr std::size_t stranded_share = 64;
inline constexpr std::size_t sliver_share = 4;
inline constexpr std::size_t busy_slack_share = 3;
inline constexpr std::size_t lenders_at_a_time = 8;
inline constexpr std::size_t most_fruitless_searches = 16;
inline constexpr std::size_t most_misses_after_lending = 4;
inline constexpr std::size_t barrier_factor = 4;
inline constexpr std::size_t most_gathered_blocks = 8192;
inline constexpr std::size_t most_idle_blocks = 64;
inline constexpr std::size_t prefetch_from = 65536;
}  // namespace cistern::core::tuning
