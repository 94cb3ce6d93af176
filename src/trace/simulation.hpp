// Replays on the real pool over a simulated device.
#pragma once

#include "pool/pool.hpp"
#include "trace/replay.hpp"
#include "trace/simulated_device.hpp"

namespace cistern::core {

struct simulation_options {
  bool virtual_backing = false;
  std::size_t budget = unlimited;
  std::uint64_t lag = 0;  // events by which the device runs behind the host
};

class simulation {
public:
  simulation(std::size_t streams, const simulation_options& options);

  void* allocate(const trace_event& e) {
    ++clock_->now;
    if (e.bytes == 0) return nullptr;
    return pointer_to(pool_->allocate(*lanes_[e.stream], {e.bytes, e.alignment()}));
  }

  void deallocate(const trace_event& e, void* pointer) {
    ++clock_->now;
    lane& l = *lanes_[e.stream];
    if (pointer != nullptr && !pool::deallocate(l, address_of(pointer))) {
      pool_->deallocate(l.queue(), address_of(pointer));
    }
  }

  void synchronize();
  [[nodiscard]] std::size_t reserved_bytes() const { return memory_->in_use(); }
  [[nodiscard]] std::size_t peak_reserved_bytes() const {
    return pool_->stats().peak_reserved_bytes;
  }
  [[nodiscard]] std::uint64_t driver_calls() const { return pool_->stats().driver_calls(); }

private:
  std::shared_ptr<simulated_queue::clock> clock_ = std::make_shared<simulated_queue::clock>();
  std::shared_ptr<simulated_memory> memory_ = std::make_shared<simulated_memory>();
  std::shared_ptr<pool> pool_;
  std::vector<lane*> lanes_;
};

replay_result simulate(const trace& t, const simulation_options& options,
                       const replay_options& passes = {});

// The first budget that lets every pass complete, going up from the peak of live bytes in steps
// that start at half a percent. Success is not strictly monotonic, so this does not bisect.
std::size_t smallest_budget(const trace& t, simulation_options options, unsigned passes);

}  // namespace cistern::core
