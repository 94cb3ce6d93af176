/// @file
/// The four kinds of memory.
#pragma once

#include <cstdint>
#include <string_view>

namespace cistern {

/// Where memory lives, and so who can touch it.
enum class kind : std::uint8_t {
  device,  ///< On the device. Kernels only.
  pinned,  ///< In page-locked host memory. The host and kernels.
  shared,  ///< Migrates on demand. The host and kernels.
  host,    ///< Ordinary pageable memory. The host only.
};

/// Whether the host may dereference memory of this kind.
constexpr bool host_accessible(kind memory) noexcept { return memory != kind::device; }

/// "device", "pinned", "shared" or "host".
constexpr std::string_view to_string(kind memory) noexcept {
  switch (memory) {
    case kind::device: return "device";
    case kind::pinned: return "pinned";
    case kind::shared: return "shared";
    case kind::host: return "host";
  }
  return "unknown";
}

}  // namespace cistern
