#pragma once

#include "../base/String.h"
#include "AllocatedMemoryInfo.h"

namespace Arcane {

struct MemoryAllocationArgs {
  [[nodiscard]] String arrayName() const { return {name}; }
  const char* name = "";
};

enum class eMemoryResource : std::uint8_t { UnifiedMemory, HostPinned, Device };

struct AlignedMemoryAllocator {
  explicit AlignedMemoryAllocator(int /*alignment*/) {}
  virtual ~AlignedMemoryAllocator() = default;
  [[nodiscard]] virtual bool hasRealloc(MemoryAllocationArgs) const = 0;
  [[nodiscard]] virtual eMemoryResource memoryResource() const = 0;
  virtual AllocatedMemoryInfo allocate(MemoryAllocationArgs, Int64) = 0;
  virtual AllocatedMemoryInfo reallocate(MemoryAllocationArgs, AllocatedMemoryInfo, Int64) = 0;
  virtual void deallocate(MemoryAllocationArgs, AllocatedMemoryInfo) = 0;
};

}  // namespace Arcane
