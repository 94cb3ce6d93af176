// What a driver's own figures mean. Real and simulated devices both read theirs through these.
#pragma once

#include <algorithm>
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

}  // namespace cistern::core
