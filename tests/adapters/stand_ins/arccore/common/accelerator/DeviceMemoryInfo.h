#pragma once

#include "../AllocatedMemoryInfo.h"

namespace Arcane::Accelerator {

struct DeviceMemoryInfo {
  void setFreeMemory(Int64 bytes) { free = bytes; }
  void setTotalMemory(Int64 bytes) { total = bytes; }
  Int64 free = 0;
  Int64 total = 0;
};

}  // namespace Arcane::Accelerator
