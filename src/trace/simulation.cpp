#include "trace/simulation.hpp"

#include <cistern/error.hpp>

#include "pool/sum.hpp"

namespace cistern::core {

simulation::simulation(std::size_t streams, simulation_options options)
    : options_{std::move(options)}, budget_{std::make_shared<budget>(options_.budget)} {
  clock_->lag = options_.lag;
  for (std::size_t i = 0; i < streams; ++i)
    queues_.push_back(std::make_shared<simulated_queue>(clock_));
  for (pool_of_kind& p : pools_) p.heaps.resize(streams);
}

queue_heap& simulation::open_heap(const trace_event& e) {
  pool_of_kind& p = pool_for(e);
  const bool on_device = e.memory == kind::device;
  if (!p.blocks) {
    // Without a budget the device has no size of which an allowance could be a share.
    p.blocks = std::make_unique<suballocator>(
        std::make_shared<simulated_memory>(on_device ? options_.driver : driver_profile{}),
        pool_settings{.virtual_backing = options_.virtual_backing && on_device,
                      .device_budget = is_budgeted(e.memory) ? budget_ : nullptr,
                      .most_allowance = on_device && options_.budget != unlimited ? unlimited : 0,
                      .lead_in = granule});
  }
  return *(p.heaps[e.stream] = &p.blocks->open_heap(queues_[e.stream], on_device));
}

// Device and shared memory have one budget, so each gives up what it holds unused for the other.
bool simulation::make_room() {
  const kind rival = asking_ == kind::device ? kind::shared : kind::device;
  const auto& other = pools_[static_cast<std::size_t>(rival)].blocks;
  return is_budgeted(asking_) && other && other->cached.trim(0) != 0;
}

void simulation::fail(const trace_event& e) {
  suballocator& short_of = *pool_for(e).blocks;
  throw out_of_memory{short_of.explain_shortage(
      {e.bytes}, is_budgeted(e.memory) ? budgeted_stats() : short_of.stats())};
}

void simulation::synchronize() {
  for (const auto& q : queues_) q->drain([&] { clock_->caught_up = clock_->now; });
}

std::size_t simulation::reserved_bytes() const {
  std::size_t bytes = 0;
  for (const kind memory : {kind::device, kind::shared}) {
    if (const auto& p = pools_[static_cast<std::size_t>(memory)].blocks)
      bytes += p->held.units->reserved();
  }
  return bytes;
}

std::size_t simulation::pending_bytes(std::size_t stream) const {
  std::size_t bytes = 0;
  for (const kind memory : {kind::device, kind::shared}) {
    if (const queue_heap* h = pools_[static_cast<std::size_t>(memory)].heaps[stream])
      bytes += h->pending_bytes();
  }
  return bytes;
}

statistics simulation::sum_of_stats(bool budgeted_only) const {
  statistics sum;
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    if (!pools_[i].blocks || (budgeted_only && !is_budgeted(static_cast<kind>(i)))) continue;
    add_to(sum, pools_[i].blocks->stats());
  }
  return sum;
}

statistics simulation::budgeted_stats() const { return sum_of_stats(true); }
std::size_t simulation::peak_reserved_bytes() const {
  return sum_of_stats(false).peak_reserved_bytes;
}
std::uint64_t simulation::driver_calls() const { return sum_of_stats(false).driver_calls(); }

replay_result simulate(const trace& t, const simulation_options& options,
                       const replay_options& passes) {
  simulation device{t.streams, options};
  return replay(t, device, passes);
}

bool fits(const trace& t, const simulation_options& options, unsigned passes) {
  try {
    simulate(t, options, {.passes = passes});
    return true;
  } catch (const out_of_memory&) {
    return false;
  }
}

}  // namespace cistern::core
