#pragma once

#include <vector>

#include "device/device.hpp"
#include "engine/selection.hpp"

namespace cistern::engine {

// Some devices, in the terms that selection uses.
struct machine {
  // `why_no_more` is a clause that says why a runtime has no devices.
  explicit machine(std::vector<core::device_api*> present, std::string why_no_more = {});
  [[nodiscard]] machine followed_by(const machine& others) const;

  // With the string that selects it.
  [[nodiscard]] device_info describe(const core::device_api& d) const;
  // Best first, and each card once.
  [[nodiscard]] std::vector<device_info> list() const;
  // How many usable devices are of the same sort, itself included.
  [[nodiscard]] std::size_t count_alike(const device_info& d) const;

  const std::vector<core::device_api*> devices;
  const std::string absences;
  std::vector<core::candidate> candidates;
};

}  // namespace cistern::engine
