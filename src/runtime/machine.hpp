// The devices that SYCL offers, in the terms that selection uses.
#pragma once

#include <cistern/device.hpp>

#include <vector>

#include "runtime/selection.hpp"

namespace cistern::detail {

struct machine {
  machine();

  [[nodiscard]] device_info describe(const sycl::device& d) const;

  // How many of the node's ranks share a device of this type, if they spread evenly.
  [[nodiscard]] std::size_t ranks_on(const device_info& d) const;

  std::vector<sycl::device> devices;
  std::vector<core::candidate> candidates;
};

}  // namespace cistern::detail
