// Choosing a device: pure functions over a description of the machine.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.hpp"

namespace cistern::core {

struct candidate {
  std::string name{};
  std::string type{};  // gpu, cpu or accelerator
  std::string backend{};
  std::string uuid{};  // empty if the runtime does not say
  bool integrated = false;
  bool has_usm = true;
  std::string runtime = "sycl";
};

// A machine is its devices in their runtimes' own order, and every index below is into that. The
// runtime that comes first is preferred.
using machine = std::span<const candidate>;

struct listed_device {
  std::size_t index;
  std::string resource;  // the string that selects it
};

// Best first, each card once, in an order that does not depend on how backends were loaded.
std::vector<listed_device> list_devices(machine devices);

struct choice {
  std::size_t index;
  bool by_rank;
};

// Throws device_not_found.
choice select_device(std::string_view resource, machine devices,
                     std::optional<std::size_t> rank = std::nullopt,
                     const environment& env = process_variable);

bool can_select(std::string_view resource, machine devices, std::optional<std::size_t> rank);

// Throws device_not_found with `problem` and a list of the devices.
[[noreturn]] void fail_selection(const std::string& problem, machine devices);

}  // namespace cistern::core
