/// @file
/// Named phases of a program.
#pragma once

#include <cistern/export.h>
#include <cistern/kind.hpp>
#include <cistern/statistics.hpp>

#include <memory>
#include <string_view>

namespace cistern {

namespace engine {
class scope_state;
}  // namespace engine

/// Names the time for which it lives, and measures it: what every thread does meanwhile counts, on
/// every device. Scopes may nest or overlap. Each goes into the trace, if one is being recorded,
/// and shows as a range in a profiler that reads NVTX or ITT. Thread-safe.
class CISTERN_API scope {
public:
  /// @throws invalid_argument for a name that is empty, or longer than 4096 bytes.
  explicit scope(std::string_view name);
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  ~scope();

  /// So far, over all pools of this kind.
  [[nodiscard]] scope_statistics stats(kind memory = kind::device) const;

private:
  std::unique_ptr<engine::scope_state> state_;
};

}  // namespace cistern
