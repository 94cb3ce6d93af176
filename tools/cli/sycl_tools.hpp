// The commands that run kernels are in a module, so that the others need no SYCL runtime to start.
#pragma once

#include "cli/commands.hpp"
#include "replay/device_replay.hpp"

namespace cistern::cli {

struct sycl_tools {
  // Throws unsupported if the module cannot be loaded.
  static const sycl_tools& load();

  decltype(&cli::doctor) doctor;
  decltype(&cli::bench) bench;
  decltype(&cli::device_name) device_name;
  decltype(&cli::available_allocators) available_allocators;
  decltype(&cli::replay_on_device) replay_on_device;
};

}  // namespace cistern::cli
