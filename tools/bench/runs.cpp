// Whole runs: four passes of each trace from an empty pool, with one block alive throughout.
#include <map>

#include "base/text.hpp"
#include "bench/bench.hpp"
#include "replay/device_replay.hpp"
#include "trace/builder.hpp"

namespace cistern::cli {
namespace {

struct contender {
  std::string name;
  device_replay how;
  std::map<const core::trace*, std::vector<core::replay_result>> results{};  // by round

  // The geometric mean over the traces of the median over the rounds.
  double mean(const bench_session& s,
              const std::function<double(const core::replay_result&)>& measure) {
    return s.over_traces([&](const core::trace& t) {
      std::vector<double> values;
      for (const core::replay_result& r : results[&t]) values.push_back(measure(r));
      return core::median(values);
    });
  }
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
    for (const named_trace& t : s.traces) {
      for (contender& c : all) {
        const bool is_short = is_slow(c.how.allocator);
        if (is_short && round != 0) continue;
        c.results[&t.trace].push_back(
            replay_on_device(is_short ? core::excerpt_of(t.trace, 2000) : t.trace, c.how));
      }
    }
  }
  return all;
}

double whole_run(const core::replay_result& r) { return r.whole_run_ns(); }
double first_pass(const core::replay_result& r) { return r.ns_per_event.front(); }
double last_pass(const core::replay_result& r) { return r.ns_per_event.back(); }
double footprint_of(const core::replay_result& r) { return r.footprint(); }

contender* find_rmm(std::vector<contender>& all) {
  const auto found =
      std::ranges::find(all, "rmm", [](const contender& c) { return c.how.allocator; });
  return found != all.end() ? &*found : nullptr;
}

void add_footprint(bench_session& s, contender& c, double slabs_target) {
  if (is_slow(c.how.allocator)) return;
  std::optional<bound> target;
  if (c.how.virtual_backing) target = at_most(*c.how.virtual_backing ? 1.04 : slabs_target);
  s.add(c.name + ": footprint", c.mean(s, footprint_of), "times live", target);
}

void add_driver_calls(bench_session& s, contender& c) {
  double first = 0;
  double later = 0;
  for (const auto& [t, rounds] : c.results) {
    first = std::max(first, static_cast<double>(rounds.back().driver_calls.front()));
    later = std::max(later, static_cast<double>(rounds.back().later_driver_calls()));
  }
  const bool has_target = c.how.virtual_backing == false && !c.how.busy;
  s.add(c.name + ": most driver calls, first pass", first, "calls",
        has_target ? std::optional{at_most(150)} : std::nullopt);
  s.add(c.name + ": most driver calls, later passes", later, "calls",
        has_target ? std::optional{at_most(4)} : std::nullopt);
}

}  // namespace

void bench_runs(bench_session& s) {
  std::vector<contender> all = run_contenders(s, false);
  contender* const rmm = find_rmm(all);
  for (contender& c : all) {
    const double whole = s.add(c.name + ": whole run", c.mean(s, whole_run), "ns/event");
    s.add(c.name + ": first pass", c.mean(s, first_pass), "ns/event");
    const double last = s.add(c.name + ": fourth pass", c.mean(s, last_pass), "ns/event");
    add_footprint(s, c, 1.20);
    if (c.how.allocator == "pool" || &c == rmm) add_driver_calls(s, c);
    if (c.how.allocator != "pool" || rmm == nullptr) continue;
    s.add(c.name + ": RMM over it, whole run", rmm->mean(s, whole_run) / whole, "times",
          at_least(2));
    s.add(c.name + ": RMM over it, fourth pass", rmm->mean(s, last_pass) / last, "times",
          at_least(6));
  }
}

void bench_busy(bench_session& s) {
  std::vector<contender> all = run_contenders(s, true);
  contender* const rmm = find_rmm(all);
  const double ms_per_ns = s.over_traces([](const core::trace& t) {
    return static_cast<double>(t.events.size());
  }) / 1e6;
  for (contender& c : all) {
    const double first = c.mean(s, first_pass);
    const double last = c.mean(s, last_pass);
    s.add(c.name + ": first pass", first * ms_per_ns, "ms");
    s.add(c.name + ": fourth pass", last * ms_per_ns, "ms");
    add_footprint(s, c, 1.25);
    if (c.how.allocator == "pool") add_driver_calls(s, c);
    if (c.how.allocator != "pool" || rmm == nullptr) continue;
    s.add(c.name + ": over RMM, first pass", first / rmm->mean(s, first_pass), "times",
          at_most(1.05));
    s.add(c.name + ": over RMM, fourth pass", last / rmm->mean(s, last_pass), "times",
          at_most(1.00));
  }
}

// The targets were set on the other traces, so these figures have none.
void bench_many_queue_runs(bench_session& s) {
  if (s.many_queue_traces.empty()) return;
  bench_session own{s.resource, s.on, s.quick, s.many_queue_traces, {}, {}};
  for (const auto& [prefix, measure] :
       {std::pair{"idle, ", &bench_runs}, {"busy, ", &bench_busy}}) {
    measure(own);
    for (const figure& f : std::exchange(own.figures, {})) s.add(prefix + f.name, f.value, f.unit);
  }
}

void bench_budget(bench_session& s) {
  for (const auto& [is_virtual, share] : {std::pair{false, 1.10}, {true, 1.03}}) {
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
        s.add(name + ": a later pass over one with no budget", r.warm_ns() / unbounded, "times",
              is_virtual ? std::optional{at_most(10)} : std::nullopt);
        s.add(name + ": driver calls, fourth pass", static_cast<double>(r.driver_calls.back()),
              "calls");
      } catch (const out_of_memory&) {
        s.add(name + ": fits", 0, "", at_least(1));
      }
    }
  }
}

}  // namespace cistern::cli
