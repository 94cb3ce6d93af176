// Replays on the real pool over a simulated device.
#pragma once

#include <array>

#include "devices/simulated/driver.hpp"
#include "pool/suballocator.hpp"
#include "trace/replay.hpp"

namespace cistern::core {

struct simulation_options {
  bool virtual_backing = false;
  std::size_t budget = unlimited;  // the device's
  std::uint64_t lag = 0;           // events by which the device runs behind the host
  driver_profile driver{};
};

// As in a program, each kind of memory has its pool.
class simulation final : relief {
public:
  simulation(std::size_t streams, simulation_options options);

  void* allocate(const trace_event& e) {
    ++clock_->now;
    if (e.bytes == 0) return nullptr;
    queue_heap& h = heap_for(e);
    asking_ = e.memory;
    const address start = pool_for(e).blocks->try_allocate(h, {e.bytes, e.alignment_log2}, this);
    if (start == 0) fail(e);
    return pointer_to(start);
  }

  void deallocate(const trace_event& e, void* pointer) {
    ++clock_->now;
    if (pointer != nullptr && !suballocator::deallocate(heap_for(e), address_of(pointer)))
      pool_for(e).blocks->live.deallocate(queues_[e.stream], address_of(pointer));
  }

  void synchronize();

  // These are of device and shared memory, which is what a budget counts.
  [[nodiscard]] std::size_t reserved_bytes() const;
  [[nodiscard]] statistics budgeted_stats() const;
  [[nodiscard]] std::size_t pending_bytes(std::size_t stream) const;

  [[nodiscard]] std::size_t peak_reserved_bytes() const;
  [[nodiscard]] std::uint64_t driver_calls() const;

private:
  struct pool_of_kind {
    std::unique_ptr<suballocator> blocks;
    std::vector<queue_heap*> heaps;  // by stream; each is opened on first need
  };

  pool_of_kind& pool_for(const trace_event& e) {
    return pools_[static_cast<std::size_t>(e.memory)];
  }
  queue_heap& heap_for(const trace_event& e) {
    queue_heap* const h = pool_for(e).heaps[e.stream];
    return h != nullptr ? *h : open_heap(e);
  }
  queue_heap& open_heap(const trace_event& e);
  bool make_room() override;
  [[noreturn]] void fail(const trace_event& e);
  [[nodiscard]] statistics sum_of_stats(bool budgeted_only) const;

  simulation_options options_;
  std::shared_ptr<simulated_queue::clock> clock_ = std::make_shared<simulated_queue::clock>();
  std::shared_ptr<budget> budget_;
  std::vector<std::shared_ptr<timeline>> queues_;
  std::array<pool_of_kind, 4> pools_;
  kind asking_ = kind::device;
};

replay_result simulate(const trace& t, const simulation_options& options,
                       const replay_options& passes = {});

// Whether every pass completes.
bool fits(const trace& t, const simulation_options& options, unsigned passes);

}  // namespace cistern::core
