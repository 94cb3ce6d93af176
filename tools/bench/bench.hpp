// What the sections of `cistern bench` share.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rig/array.hpp"
#include "trace/replay.hpp"

namespace cistern::cli {

struct bound {
  bool is_floor;
  double value;
};

inline bound at_least(double value) { return {true, value}; }
inline bound at_most(double value) { return {false, value}; }

struct figure {
  std::string name;
  double value;
  std::string unit;
  std::optional<bound> target{};  // set for an H100 and its host
};

struct named_trace {
  std::string name;
  core::trace trace;
};

double geometric_mean(const auto& items, const auto& measure) {
  double logs = 0;
  for (const auto& item : items) logs += std::log(measure(item));
  return std::exp(logs / static_cast<double>(items.size()));
}

struct bench_session {
  std::string resource;
  device_state& on;
  bool quick;
  std::vector<named_trace> traces;  // of one queue each
  std::vector<named_trace> many_queue_traces;
  std::vector<figure> figures;
  const rig& runtime = rig::of(on);

  [[nodiscard]] bool on_gpu() const { return on.info.type == "gpu"; }
  [[nodiscard]] unsigned repeats(unsigned full) const { return quick ? 2 : full; }

  // A target that applies only on a GPU.
  [[nodiscard]] std::optional<bound> gpu(bound b) const {
    return on_gpu() ? std::optional{b} : std::nullopt;
  }

  double add(std::string name, double value, std::string unit, std::optional<bound> target = {}) {
    figures.push_back({std::move(name), value, std::move(unit), quick ? std::nullopt : target});
    return value;
  }

  // The geometric mean of a measure over the traces.
  double over_traces(const std::function<double(const core::trace&)>& measure) const {
    return geometric_mean(traces, [&](const named_trace& t) { return measure(t.trace); });
  }
};

// The median of each measurement, after one warm-up. They take turns, so that a drifting machine
// treats them alike.
inline std::vector<double> take_turns(unsigned rounds,
                                      const std::vector<std::function<double()>>& measurements) {
  std::vector<std::vector<double>> values(measurements.size());
  for (const auto& measure : measurements) measure();
  for (unsigned round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < measurements.size(); ++turn) {
      const std::size_t i = (turn + round) % measurements.size();
      values[i].push_back(measurements[i]());
    }
  }
  std::vector<double> medians(values.size());
  std::ranges::transform(values, medians.begin(), core::median);
  return medians;
}

// The same for the nanoseconds that each contender takes.
inline std::vector<double> race(unsigned rounds,
                                const std::vector<std::function<void()>>& contenders) {
  std::vector<std::function<double()>> timed(contenders.size());
  std::ranges::transform(contenders, timed.begin(), [](const auto& run) {
    return [&] { return core::nanoseconds_for(run); };
  });
  return take_turns(rounds, timed);
}

inline void require_right_data(bool right, const std::string& where) {
  if (!right) throw operation_failed{"data mismatch in " + where};
}

void bench_first(bench_session& s);
void bench_runs(bench_session& s);
void bench_busy(bench_session& s);
void bench_budget(bench_session& s);
void bench_events(bench_session& s);
void bench_step(bench_session& s);
void bench_paths(bench_session& s);
void bench_interfaces(bench_session& s);
void bench_queues(bench_session& s);
void bench_threads(bench_session& s);
void bench_million(bench_session& s);
void bench_footprint(bench_session& s);
void bench_bandwidth(bench_session& s);
void bench_overhead(bench_session& s);
void bench_sizes(bench_session& s);
void bench_background(bench_session& s);
void bench_small(bench_session& s);
void bench_files(bench_session& s);
void bench_strided(bench_session& s);
void bench_fill(bench_session& s);
void bench_batch(bench_session& s);
void bench_sleep(bench_session& s);
void bench_hold(bench_session& s);
void bench_graph(bench_session& s);

}  // namespace cistern::cli
