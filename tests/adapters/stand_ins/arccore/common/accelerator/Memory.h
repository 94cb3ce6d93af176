#pragma once

#include <cstdint>

namespace Arcane::Accelerator {

enum class ePointerMemoryType : std::uint8_t { Unregistered, Host, Device, Managed };

enum class eMemoryAdvice : std::uint8_t {
  None,
  MostlyRead,
  PreferredLocationDevice,
  PreferredLocationHost,
  AccessedByDevice,
  AccessedByHost
};

}  // namespace Arcane::Accelerator
