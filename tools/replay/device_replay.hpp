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
  bool busy = false;
  core::replay_options options{};
};

std::string device_name(const std::string& resource);

// The pool, and the peers that this build and device have. A busy device needs queue-ordered ones.
std::vector<std::string> available_allocators(const std::string& resource, bool busy);

inline std::string title_of(const std::string& allocator) {
  if (allocator == "sycl") return "sycl::malloc_device";
  if (allocator == "sycl-async") return "DPC++ async_malloc";
  if (allocator == "umf") return "UMF disjoint pool";
  if (allocator == "cuda-async") return "cudaMallocAsync";
  if (allocator == "rmm") return "RMM pool";
  return allocator == "pool" ? "Cistern" : "Cistern, " + allocator;
}

// Throws cistern::error if verification finds a mismatch.
core::replay_result replay_on_device(const core::trace& t, const device_replay& how);

}  // namespace cistern::cli
