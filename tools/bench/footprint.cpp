// How little memory the pool can do with, on a simulated device.
#include "bench/bench.hpp"
#include "trace/fit.hpp"

namespace cistern::cli {
namespace {

void measure_backing(bench_session& s, bool is_virtual) {
  for (const auto* traces : {&s.traces, &s.many_queue_traces}) {
    for (const auto& [name, t] : *traces) {
      const core::fit least = core::smallest_budget(t, {.virtual_backing = is_virtual});
      s.add(fmt::format("{}, {}: smallest budget", name, is_virtual ? "virtual" : "slabs"),
            static_cast<double>(least.budget.value()) / static_cast<double>(t.peak_live_bytes),
            "times live", at_most(is_virtual ? 1.04 : 1.10));
    }
  }
}

}  // namespace

void bench_footprint(bench_session& s) {
  measure_backing(s, false);
  measure_backing(s, true);
}

}  // namespace cistern::cli
