/// @file
/// What pools hold and what they have done. The fields are described in statistics.h.
#pragma once

#include <cistern/statistics.h>

#include <cstdint>

namespace cistern {

/// A snapshot of one pool, or the sum over a device's.
struct statistics : cistern_statistics {
  /// All zeros.
  constexpr statistics() : cistern_statistics{} {}

  /// Calls that took memory from the driver or gave it back.
  [[nodiscard]] std::uint64_t driver_calls() const noexcept {
    return driver_allocations + driver_frees;
  }
};

/// What spillable buffers have on the host, and what has moved.
struct spill_statistics : cistern_spill_statistics {
  /// All zeros.
  constexpr spill_statistics() : cistern_spill_statistics{} {}
};

/// What has happened while a scope was open.
struct scope_statistics : cistern_scope_statistics {
  /// All zeros.
  constexpr scope_statistics() : cistern_scope_statistics{} {}
};

}  // namespace cistern
