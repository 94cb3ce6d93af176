#pragma once

#include <cistern/pool.hpp>

namespace cistern::detail {

// The way between the public handles and the state behind them.
struct access {
  static queue_state& state(queue_ref q) { return *q.state_; }
  static const std::shared_ptr<queue_state>& shared(const queue& q) { return q.state_; }
  static const std::shared_ptr<pool_state>& shared(const pool& p) { return p.state_; }
  static device_state& state(const device& d) { return *d.state_; }

  static device handle(device_state& state) { return device{&state}; }
  static queue handle(std::shared_ptr<queue_state> state) { return queue{std::move(state)}; }
  static pool handle(std::shared_ptr<pool_state> state) { return pool{std::move(state)}; }
};

}  // namespace cistern::detail
