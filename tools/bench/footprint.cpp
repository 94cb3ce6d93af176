// How little memory the pool can do with, and what more queues cost. All simulated.
#include <array>
#include <span>

#include "bench/bench.hpp"
#include "trace/fit.hpp"

namespace cistern::cli {
namespace {

double ratio(std::size_t a, std::size_t b) {
  return static_cast<double>(a) / static_cast<double>(b);
}

// Allocations are dealt out to several queues, some at a time. A free follows its allocation.
struct spread {
  std::size_t queues;
  std::size_t in_a_row;
};

constexpr std::array<spread, 6> spreads{{{2, 50}, {3, 1}, {4, 7}, {8, 1}, {10, 20}, {64, 3}}};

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
  double worst_budget = 0;
  const double budget = s.over_traces([&](const core::trace& t) {
    const double least =
        ratio(core::smallest_budget(t, keeping_up).budget.value(), t.peak_live_bytes);
    worst_budget = std::max(worst_budget, least);
    return least;
  });
  s.add(prefix + "smallest budget", budget, "times live");
  s.add(prefix + "smallest budget, worst trace", worst_budget, "times live",
        at_most(is_virtual ? 1.03 : 1.10));

  for (const spread how : std::span{spreads}.first(s.quick ? 1 : spreads.size())) {
    const double footprint = s.over_traces([&](const core::trace& t) {
      return core::simulate(spread_over_queues(t, how), keeping_up, {.passes = 8}).footprint();
    });
    s.add(fmt::format("{}footprint on {} queues, {} blocks in a row", prefix, how.queues,
                      how.in_a_row),
          footprint, "times live", at_most(is_virtual ? 1.15 : 1.3));
  }
}

}  // namespace

void bench_footprint(bench_session& s) {
  measure_backing(s, false);
  measure_backing(s, true);
}

}  // namespace cistern::cli
