// Replays on a real device, without SYCL in the interface.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trace/replay.hpp"

namespace cistern::cli {

struct device_replay {
  std::string device = "auto";
  std::string allocator = "pool";
  std::string budget{};
  std::optional<bool> virtual_backing{};
  bool verify = false;
  core::replay_options options{};
};

std::string device_name(const std::string& resource);

// Of pool, sycl, sycl-async and umf, those that this build and device have.
std::vector<std::string> available_allocators(const std::string& resource);

// Throws cistern::error if verification finds a mismatch.
core::replay_result replay_on_device(const core::trace& t, const device_replay& how);

}  // namespace cistern::cli
