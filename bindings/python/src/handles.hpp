// What Python's Device and Queue are.
#pragma once

#include "engine/memory/blocks.hpp"
#include "engine/process.hpp"

namespace cistern::python {

using engine::device_state;
using engine::process;
using engine::queue_state;

struct device {
  device_state* state;

  device_state* operator->() const { return state; }
  bool operator==(const device&) const = default;
};

struct queue {
  std::shared_ptr<queue_state> state;

  queue_state& operator*() const { return *state; }
  queue_state* operator->() const { return state.get(); }
  bool operator==(const queue&) const = default;
};

}  // namespace cistern::python
