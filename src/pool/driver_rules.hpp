// What a driver's own figures mean. Real and simulated devices both read theirs through these.
// devices/simulated/level_zero_rules.hpp has the sources of what is said of Level Zero.
#pragma once

#include <cistern/kind.hpp>

#include <algorithm>
#include <chrono>
#include <string_view>

#include "base/size.hpp"

namespace cistern::core {

inline constexpr std::size_t driver_page = 2 * MiB;

// Level Zero reports 64 KiB, but wants multiples of 2 MiB for any size from there up.
constexpr std::size_t usable_page_size(std::size_t reported) {
  return std::max(reported, driver_page);
}

// Level Zero's driver refuses to map a page twice from 26.27 on. From 25.05 to 26.22 it agrees, and
// computes a wrong address.
constexpr bool can_map_pages_twice(std::string_view backend) { return backend != "level_zero"; }

// Only Level Zero and OpenCL have a limit on one allocation, which their kernels are compiled to
// assume. The HIP adapter reports at most 1 GiB, whatever the card can do.
constexpr std::size_t usable_allocation_limit(std::string_view backend, std::size_t reported,
                                              std::size_t capacity) {
  return backend == "level_zero" || backend == "opencl" ? std::min(reported, capacity) : capacity;
}

// Level Zero grants more than the card has, and then pages.
constexpr bool overcommits(std::string_view backend) { return backend == "level_zero"; }

// From 25.27 it keeps freed allocations for reuse, and its figure of free memory leaves them out.
inline constexpr std::size_t largest_cached_by_driver = 256 * MiB;
constexpr std::size_t most_cached_by_driver(std::size_t capacity) { return capacity / 100 * 8; }

// On Level Zero, a copy from more than 2 GiB of pinned memory does not overlap kernels (llama.cpp
// 27559), and cards of 32 GiB refuse more than 19 GiB at once, whatever they report.
constexpr std::size_t largest_good_slab(std::string_view backend, kind memory,
                                        std::size_t capacity) {
  if (backend != "level_zero") return unlimited;
  if (memory == kind::pinned) return 2 * GiB - driver_page;
  return memory == kind::device && capacity <= 32 * GiB ? 19 * GiB - driver_page : unlimited;
}

// DPC++'s adapters for Level Zero keep freed blocks up to this size, and hand them out again with
// no wait (disjoint_pool_config_parser.cpp in Unified Runtime).
constexpr std::size_t largest_freed_without_wait(std::string_view backend, kind memory) {
  if (backend != "level_zero" || memory == kind::shared) return 0;
  return memory == kind::device ? 4 * MiB : 2 * MiB;
}

// For how long a plain free may wait for all work so far, so that its block can stay in the pool.
// Level Zero's own free waits for that too, or for a part of it, since it takes each of DPC++'s
// kernels to use every allocation. Beside a longer wait, the driver's calls cost little.
constexpr std::chrono::milliseconds patience_of_plain_free(std::string_view backend) {
  return std::chrono::milliseconds{backend == "level_zero" ? 10 : 0};
}

}  // namespace cistern::core
