// The pools of a queue's device, through Cistern's C interface.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "package.hpp"

namespace cistern::torch_plugin {

inline void check(cistern_status status) {
  if (status != CISTERN_SUCCESS) throw std::runtime_error{cistern_last_error()};
}

inline auto device_of(cistern_queue queue) {
  cistern_device device = nullptr;
  check(cistern_queue_device(queue, &device));
  return std::unique_ptr<cistern_device_s, decltype(&cistern_device_release)>{
      device, cistern_device_release};
}

struct pool_figures : cistern_statistics {
  std::size_t budget_bytes;  // or the size of the device
};

inline pool_figures figures_of(cistern_queue queue) {
  pool_figures figures{};
  check(cistern_get_statistics(queue, CISTERN_KIND_DEVICE, &figures));
  check(cistern_device_limit(device_of(queue).get(), &figures.budget_bytes));
  return figures;
}

inline void set_budget(cistern_queue queue, double bytes) {
  const std::string budget = std::to_string(static_cast<std::size_t>(bytes));
  check(cistern_device_set_budget(device_of(queue).get(), budget.c_str()));
}

inline void trim(cistern_queue queue) { check(cistern_trim(queue, CISTERN_KIND_DEVICE, 0)); }

}  // namespace cistern::torch_plugin
