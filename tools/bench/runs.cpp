// Whole runs: four passes of each trace from an empty pool, with one block alive throughout.
#include <map>

#include "base/text.hpp"
#include "bench/bench.hpp"
#include "pool/tuning.hpp"
#include "replay/device_replay.hpp"
#include "trace/builder.hpp"

namespace cistern::cli {
namespace {

using trace_list = std::vector<const named_trace*>;
using trace_measure = std::function<double(const named_trace*)>;

// The traces of one queue, those of several, or both.
trace_list traces_of(const bench_session& s, bool one_queue, bool several) {
  trace_list list;
  const auto add = [&](const std::vector<named_trace>& some) {
    for (const named_trace& t : some) list.push_back(&t);
  };
  if (one_queue) add(s.traces);
  if (several) add(s.many_queue_traces);
  return list;
}

double largest(const trace_list& traces, const trace_measure& measure) {
  return measure(std::ranges::max(traces, {}, measure));
}

struct contender {
  std::string name;
  device_replay how;
  std::map<const named_trace*, std::vector<core::replay_result>> rounds{};

  // For each trace, the median over the rounds.
  [[nodiscard]] trace_measure median(auto measure) const {
    return [this, measure](const named_trace* t) {
      std::vector<double> values;
      for (const core::replay_result& r : rounds.at(t)) values.push_back(std::invoke(measure, r));
      return core::median(values);
    };
  }
  [[nodiscard]] trace_measure time() const { return median(&core::replay_result::whole_run_ns); }
  [[nodiscard]] trace_measure footprint() const { return median(&core::replay_result::footprint); }
};

// The slow ones get one short round.
std::vector<contender> run_contenders(const bench_session& s, bool busy) {
  std::vector<contender> all{
      {"Cistern, slabs", {.device = s.resource, .virtual_backing = false, .busy = busy}}};
  if (s.on.info.virtual_memory)
    all.push_back(
        {"Cistern, virtual", {.device = s.resource, .virtual_backing = true, .busy = busy}});
  for (const std::string& peer : available_allocators(s.resource, busy)) {
    if (peer != "pool" && !(busy && peer == "sycl-async"))
      all.push_back({title_of(peer), {.device = s.resource, .allocator = peer, .busy = busy}});
  }
  for (unsigned round = 0; round < (s.quick ? 1 : 3); ++round) {
    for (const named_trace* t : traces_of(s, true, true)) {
      for (contender& c : all) {
        const bool is_short = is_slow(c.how.allocator);
        if (is_short && round != 0) continue;
        c.rounds[t].push_back(
            replay_on_device(is_short ? core::excerpt_of(t->trace, 500) : t->trace, c.how));
      }
    }
  }
  return all;
}

void add_summary(bench_session& s, const std::vector<contender>& all) {
  for (const bool several : {false, true}) {
    const trace_list traces = traces_of(s, !several, several);
    const std::string group =
        fmt::format("{} traces of {}: ", traces.size(), several ? "several queues" : "one queue");
    for (const contender& c : all)
      s.add(group + c.name, geometric_mean(traces, c.time()), "ns/event");
    for (const contender& c : all) {
      if (!is_slow(c.how.allocator))
        s.add(group + c.name + ", footprint", geometric_mean(traces, c.footprint()), "times live");
    }
  }
}

void add_against_rmm(bench_session& s, const contender& ours, const contender& rmm) {
  const trace_list traces = traces_of(s, true, true);
  const auto share = [&](const named_trace* t) { return ours.time()(t) / rmm.time()(t); };
  const auto beyond_allowance = [&](const named_trace* t) {
    const std::size_t allowance = s.on.info.memory_bytes / core::tuning::allowance_share;
    return std::max(1.0, ours.footprint()(t) - static_cast<double>(allowance) /
                                                   static_cast<double>(t->trace.peak_live_bytes));
  };
  const auto of_bound = [&](const named_trace* t) {
    return beyond_allowance(t) / std::max(1.5, rmm.footprint()(t));
  };

  const std::string name = ours.name + ": ";
  if (ours.how.busy) {
    s.add(name + "over RMM, worst trace", largest(traces, share), "times", at_most(1.05));
  } else {
    s.add(name + "RMM over it", 1 / geometric_mean(traces, share), "times", at_least(4));
    s.add(name + "RMM over it, worst trace", 1 / largest(traces, share), "times", at_least(1.5));
    s.add(name + "footprint less the allowance", geometric_mean(traces, beyond_allowance),
          "times live", at_most(ours.how.virtual_backing == true ? 1.08 : 1.25));
  }
  s.add(name + "worst footprint less the allowance, over 1.5 or RMM's", largest(traces, of_bound),
        "times", at_most(1));
}

void bench_whole_runs(bench_session& s, bool busy) {
  std::vector<contender> all = run_contenders(s, busy);
  add_summary(s, all);
  std::erase_if(all, [](const contender& c) {
    return c.how.allocator != "pool" && c.how.allocator != "rmm";
  });
  if (all.back().how.allocator != "rmm") return;
  for (const contender& c : std::span{all}.first(all.size() - 1)) add_against_rmm(s, c, all.back());
  for (const named_trace* t : traces_of(s, true, true)) {
    for (const contender& c : all) {
      s.add(t->name + ": " + c.name, c.time()(t), "ns/event");
      s.add(t->name + ": " + c.name + ", footprint", c.footprint()(t), "times live");
    }
  }
}

}  // namespace

void bench_runs(bench_session& s) { bench_whole_runs(s, false); }
void bench_busy(bench_session& s) { bench_whole_runs(s, true); }

void bench_budget(bench_session& s) {
  for (const auto& [is_virtual, share] : {std::pair{false, 1.10}, {true, 1.04}}) {
    if (is_virtual && !s.on.info.virtual_memory) continue;
    for (const named_trace& t : s.traces) {
      device_replay how{.device = s.resource, .virtual_backing = is_virtual};
      const double unbounded = replay_on_device(t.trace, how).warm_ns();
      const double limit = share * static_cast<double>(t.trace.peak_budgeted_bytes);
      how.budget = std::to_string(static_cast<std::size_t>(limit));
      const std::string name =
          fmt::format("{}, {} at {:.2f}", t.name, is_virtual ? "virtual" : "slabs", share);
      try {
        const core::replay_result r = replay_on_device(t.trace, how);
        s.add(name + ": a later pass over one with no budget", r.warm_ns() / unbounded, "times");
        s.add(name + ": driver calls, fourth pass", static_cast<double>(r.driver_calls.back()),
              "calls");
      } catch (const out_of_memory&) {
        s.add(name + ": fits", 0, "", at_least(1));
      }
    }
  }
}

}  // namespace cistern::cli
