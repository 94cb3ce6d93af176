// What the commands say of the device that they run on.
#pragma once

#include <string>

namespace cistern::cli {

// Opens it, and gives "NVIDIA H100 (gpu:0, cuda, through its driver)". If "auto" has led to a CPU
// although the machine has a GPU, it also says why on standard error.
std::string introduce_device(const std::string& resource);

}  // namespace cistern::cli
