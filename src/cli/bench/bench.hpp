// What the sections of `cistern bench` share.
#pragma once

#include <cistern/cistern.hpp>

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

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

struct bench_session {
  std::string resource;
  device on;
  bool quick;
  std::vector<named_trace> traces;
  std::vector<figure> figures;

  [[nodiscard]] bool on_gpu() const { return on.info().type == "gpu"; }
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
    double logs = 0;
    for (const named_trace& t : traces) logs += std::log(measure(t.trace));
    return std::exp(logs / static_cast<double>(traces.size()));
  }
};

// The median time of each contender in nanoseconds, after one warm-up. They take turns, so that a
// drifting machine treats them alike.
inline std::vector<double> race(unsigned rounds,
                                const std::vector<std::function<void()>>& contenders) {
  std::vector<std::vector<double>> times(contenders.size());
  for (const auto& run : contenders) run();
  for (unsigned round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t i = (turn + round) % contenders.size();
      times[i].push_back(core::nanoseconds_for(contenders[i]));
    }
  }
  std::vector<double> medians(times.size());
  std::ranges::transform(times, medians.begin(), core::median);
  return medians;
}

inline void require_right_data(bool right, const std::string& where) {
  if (!right) throw error{"data mismatch in " + where};
}

void bench_events(bench_session& s);
void bench_step(bench_session& s);
void bench_threads(bench_session& s);
void bench_million(bench_session& s);
void bench_footprint(bench_session& s);
void bench_bandwidth(bench_session& s);
void bench_overhead(bench_session& s);
void bench_fill(bench_session& s);
void bench_batch(bench_session& s);

}  // namespace cistern::cli
