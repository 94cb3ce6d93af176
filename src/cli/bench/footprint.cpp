// How much memory the pool reserves.
#include <array>
#include <span>

#include "cli/bench/bench.hpp"
#include "cli/device_replay.hpp"
#include "trace/simulation.hpp"

namespace cistern::cli {
namespace {

constexpr unsigned passes = 4;

double ratio(std::size_t a, std::size_t b) {
  return static_cast<double>(a) / static_cast<double>(b);
}

// Allocations are dealt out to several queues, some at a time. A free follows its allocation.
struct spread {
  std::size_t queues;
  std::size_t in_a_row;
};

constexpr std::array<spread, 6> spreads{{{2, 50}, {3, 1}, {4, 1}, {4, 7}, {8, 1}, {8, 3}}};

core::trace spread_over_queues(core::trace t, spread how) {
  t.streams = how.queues;
  std::vector<std::uint16_t> stream_of(t.slots);
  std::size_t allocations = 0;
  for (auto* events : {&t.events, &t.closing_frees}) {
    for (core::trace_event& e : *events) {
      if (!e.is_free)
        stream_of[e.slot] = static_cast<std::uint16_t>(allocations++ / how.in_a_row % how.queues);
      e.stream = stream_of[e.slot];
    }
  }
  return t;
}

void measure_backing(bench_session& s, bool is_virtual) {
  const std::string prefix = is_virtual ? "virtual: " : "slabs: ";
  const core::simulation_options keeping_up{.virtual_backing = is_virtual};
  const core::simulation_options lagging{.virtual_backing = is_virtual, .lag = 1000};
  const bool on_device = !is_virtual || s.on.info().virtual_memory;
  double late_calls = 0;
  double worst_disagreement = 0;
  double worst_budget = 0;
  double worst_spread = 0;

  const double footprint = s.over_traces([&](const core::trace& t) {
    core::replay_result r = core::simulate(t, keeping_up);
    if (on_device) {
      const core::replay_result real =
          replay_on_device(t, {.device = s.resource, .virtual_backing = is_virtual});
      worst_disagreement =
          std::max(worst_disagreement, std::abs(r.footprint() / real.footprint() - 1));
      r = real;
    }
    late_calls += static_cast<double>(r.upstream_calls_last_pass);
    return r.footprint();
  });
  const double budget = s.over_traces([&](const core::trace& t) {
    const std::size_t least = core::smallest_budget(t, keeping_up, passes);
    worst_budget = std::max(worst_budget, ratio(least, t.peak_live_bytes));
    for (const spread how : std::span{spreads}.first(s.quick ? 1 : spreads.size())) {
      const std::size_t needed =
          core::smallest_budget(spread_over_queues(t, how), keeping_up, passes);
      worst_spread = std::max(worst_spread, ratio(needed, least));
    }
    return ratio(least, t.peak_live_bytes);
  });

  s.add(prefix + (on_device ? "footprint" : "footprint, simulated"), footprint, "times live",
        at_most(is_virtual ? 1.07 : 1.18));
  s.add(prefix + "driver calls in the last passes", late_calls, "calls", at_most(0));
  if (on_device)
    s.add(prefix + "simulated against real, worst trace", 100 * worst_disagreement, "%",
          s.gpu(at_most(1)));
  s.add(prefix + "smallest budget, simulated", budget, "times live",
        at_most(is_virtual ? 1.03 : 1.10));
  s.add(prefix + "smallest budget, worst trace", worst_budget, "times live",
        is_virtual ? std::optional{at_most(1.03)} : std::nullopt);
  s.add(prefix + "the same on 2 to 8 queues, worst case", worst_spread, "times one queue",
        at_most(1.05));
  s.add(prefix + "footprint, 1,000 events of lag",
        s.over_traces([&](const core::trace& t) { return core::simulate(t, lagging).footprint(); }),
        "times live");
  s.add(prefix + "smallest budget, 1,000 events of lag", s.over_traces([&](const core::trace& t) {
    return ratio(core::smallest_budget(t, lagging, passes), t.peak_live_bytes);
  }),
        "times live");
}

}  // namespace

void bench_footprint(bench_session& s) {
  measure_backing(s, false);
  measure_backing(s, true);
}

}  // namespace cistern::cli
