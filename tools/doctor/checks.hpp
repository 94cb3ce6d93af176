// What `cistern doctor` tries on a device.
#pragma once

#include <span>
#include <string>

#include "rig/rig.hpp"

namespace cistern::cli {

struct check_result {
  bool ran;
  std::string detail;
};

struct device_check {
  const char* name;
  check_result (*run)(device_state& on);  // throws if it fails
};

// Copies to and from each other device of the same type and backend, which it opens.
check_result check_peer_copies(device_state& on);

std::span<const device_check> device_checks();

}  // namespace cistern::cli
