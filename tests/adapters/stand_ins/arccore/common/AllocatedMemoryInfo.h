// As much of Arccore's interface as the adapter touches, for where Arccore is not installed.
#pragma once

#include <cstdint>

namespace Arcane {

using Int64 = std::int64_t;

struct AllocatedMemoryInfo {
  [[nodiscard]] void* baseAddress() const { return start; }
  void* start = nullptr;
  Int64 bytes = 0;
};

}  // namespace Arcane
