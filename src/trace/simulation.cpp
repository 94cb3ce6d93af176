#include "trace/simulation.hpp"

#include <cistern/error.hpp>

namespace cistern::core {

simulation::simulation(std::size_t streams, const simulation_options& options)
    : pool_{pool::create(memory_,
                         {.virtual_backing = options.virtual_backing, .budget = options.budget})} {
  clock_->lag = options.lag;
  for (std::size_t i = 0; i < streams; ++i) {
    lanes_.push_back(&pool_->open_lane(std::make_shared<simulated_queue>(clock_), true));
  }
}

void simulation::synchronize() {
  for (const lane* l : lanes_) l->queue()->drain([&] { clock_->caught_up = clock_->now; });
}

replay_result simulate(const trace& t, const simulation_options& options,
                       const replay_options& passes) {
  simulation device{t.streams, options};
  return replay(t, device, passes);
}

std::size_t smallest_budget(const trace& t, simulation_options options, unsigned passes) {
  options.budget = t.peak_live_bytes;
  for (;;) {
    try {
      simulate(t, options, {.passes = passes});
      return options.budget;
    } catch (const out_of_memory&) {
      if (options.budget > simulated_memory{}.capacity()) throw;
      const std::size_t excess = options.budget - t.peak_live_bytes;
      options.budget += std::max({t.peak_live_bytes / 200, excess / 8, granule});
    }
  }
}

}  // namespace cistern::core
