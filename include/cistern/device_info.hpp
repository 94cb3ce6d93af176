/// @file
/// The description of a device.
#pragma once

#include <cstddef>
#include <string>

namespace cistern {

/// What `cistern devices` shows of a device.
struct device_info {
  std::string resource;          ///< The string that selects it, such as "gpu:0".
  std::string name;              ///< As the runtime gives it.
  std::string type;              ///< "gpu", "cpu" or "accelerator".
  std::string backend;           ///< "cuda", "hip", "level_zero", "opencl", "omp" or "other".
  std::size_t memory_bytes = 0;  ///< The size of its memory.
  bool integrated = false;       ///< Whether it is a GPU that uses the host's memory.
  bool device_memory = false;    ///< Without it, Cistern cannot use the device.
  bool pinned_memory = false;    ///< Whether it has kind::pinned.
  bool shared_memory = false;    ///< Whether it has kind::shared.
  bool virtual_memory = false;   ///< Whether it has backing::virtual_memory.
  bool fp64 = false;             ///< Whether kernels may use `double`.
  /// What leads to it: "sycl", or "driver" for NVIDIA's driver alone. C++ has only the first.
  std::string runtime = "sycl";
};

}  // namespace cistern
