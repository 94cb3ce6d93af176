// Runs a trace against any allocator, and times it.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <functional>
#include <span>
#include <vector>

#include "trace/trace.hpp"

namespace cistern::core {

template <class Target>
concept replay_target = requires(Target target, const trace_event& e, void* pointer) {
  { target.allocate(e) } -> std::same_as<void*>;  // throws if it cannot
  target.deallocate(e, pointer);
  target.synchronize();
  { target.driver_calls() } -> std::convertible_to<std::uint64_t>;
  { target.peak_reserved_bytes() } -> std::convertible_to<std::size_t>;
};

// Events between two reports of progress.
inline constexpr std::size_t replay_stride = 16384;

struct replay_options {
  unsigned passes = 4;
  std::function<void(double fraction_done)> on_progress{};
};

struct replay_result {
  std::size_t events = 0;
  std::size_t peak_live_bytes = 0;
  std::size_t peak_reserved_bytes = 0;
  double cold_ns_per_op = 0;
  double ns_per_op = 0;  // the median of the later passes, or the first if there is only one
  std::uint64_t upstream_calls_first_pass = 0;
  std::uint64_t upstream_calls_last_pass = 0;

  [[nodiscard]] double footprint() const {
    return static_cast<double>(peak_reserved_bytes) /
           static_cast<double>(std::max<std::size_t>(peak_live_bytes, 1));
  }
};

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

template <class Work>
double nanoseconds_for(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - start}.count();
}

// Plays a trace one pass at a time. If it is destroyed in mid-pass, the blocks still live are
// the target's to clean up.
template <replay_target Target>
class player {
public:
  player(const trace& t, Target& target) : trace_{t}, target_{target}, pointers_(t.slots) {}

  // Returns the nanoseconds per event. Freeing what is left and the closing wait are not timed.
  double pass(const std::function<void(double)>& on_progress = {}) {
    const std::span events{trace_.events};
    double elapsed = 0;
    for (std::size_t done = 0; done < events.size(); done += replay_stride) {
      if (on_progress) on_progress(static_cast<double>(done) / static_cast<double>(events.size()));
      const auto part = events.subspan(done, std::min(replay_stride, events.size() - done));
      elapsed += nanoseconds_for([&] { play(part); });
    }
    play(trace_.closing_frees);
    target_.synchronize();
    return elapsed / static_cast<double>(std::max<std::size_t>(events.size(), 1));
  }

private:
  void play(std::span<const trace_event> events) {
    void** const pointers = pointers_.data();
    for (std::size_t i = 0; i < events.size(); ++i) {
      const trace_event& e = events[i];
      // The player's own cache misses are not the allocator's.
      const trace_event& soon = events[std::min(i + 8, events.size() - 1)];
      __builtin_prefetch(static_cast<const void*>(&pointers[soon.slot]));
      if (e.is_free) {
        target_.deallocate(e, pointers[e.slot]);
      } else {
        pointers[e.slot] = target_.allocate(e);
      }
    }
  }

  const trace& trace_;
  Target& target_;
  std::vector<void*> pointers_;
};

template <replay_target Target>
replay_result replay(const trace& t, Target& target, const replay_options& options = {}) {
  replay_result result{.events = t.events.size(), .peak_live_bytes = t.peak_live_bytes};
  player<Target> p{t, target};
  std::vector<double> warm;
  for (unsigned pass = 0; pass < options.passes; ++pass) {
    const std::uint64_t calls_before = target.driver_calls();
    const double ns = p.pass([&](double fraction) {
      if (options.on_progress) options.on_progress((pass + fraction) / options.passes);
    });
    result.upstream_calls_last_pass = target.driver_calls() - calls_before;
    if (pass == 0) {
      result.cold_ns_per_op = ns;
      result.upstream_calls_first_pass = result.upstream_calls_last_pass;
    } else {
      warm.push_back(ns);
    }
  }
  result.ns_per_op = warm.empty() ? result.cold_ns_per_op : median(warm);
  result.peak_reserved_bytes = target.peak_reserved_bytes();
  return result;
}

}  // namespace cistern::core
