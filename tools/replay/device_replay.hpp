// Replays on a real device.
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

// The pool, and the peers that this build and device have. A busy device needs queue-ordered ones.
std::vector<std::string> available_allocators(const std::string& resource, bool busy);

// Those that have no pool to warm and take microseconds, so that a short run of them will do.
inline bool is_slow(const std::string& allocator) {
  return allocator.starts_with("sycl") || allocator == "cuda";
}

inline std::string title_of(const std::string& allocator) {
  if (allocator == "sycl") return "sycl::malloc_device";
  if (allocator == "cuda") return "cuMemAlloc";
  if (allocator == "sycl-async") return "DPC++ async_malloc";
  if (allocator == "umf") return "UMF disjoint pool";
  if (allocator == "cuda-async") return "cudaMallocAsync";
  if (allocator == "rmm") return "RMM pool";
  return allocator == "pool" ? "Cistern" : "Cistern, " + allocator;
}

// Throws cistern::error if verification finds a mismatch.
core::replay_result replay_on_device(const core::trace& t, const device_replay& how);

}  // namespace cistern::cli
