// Runs a trace against any allocator, and times it.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "trace/trace.hpp"

namespace cistern::core {

template <class Target>
concept replay_target = requires(Target& target, const trace_event& e, void* pointer) {
  { target.allocate(e) } -> std::same_as<void*>;  // throws if it cannot
  target.deallocate(e, pointer);
  target.synchronize();
  { target.driver_calls() } -> std::convertible_to<std::uint64_t>;
  { target.peak_reserved_bytes() } -> std::convertible_to<std::size_t>;
};

// Events between two reports of progress.
inline constexpr std::size_t replay_stride = 16384;

// No program ever frees everything, so a replay holds a block of this size throughout.
inline constexpr std::size_t resident_bytes = 1024;

// Among the kinds that a budget counts.
inline bool has_only_shared_memory(const trace& t) {
  return t.has_kind[static_cast<std::size_t>(kind::shared)] &&
         !t.has_kind[static_cast<std::size_t>(kind::device)];
}

struct replay_options {
  static constexpr unsigned usual_passes = 4;
  unsigned passes = usual_passes;
  std::function<void(double fraction_done)> on_progress{};
  bool time_the_wait = false;  // for the device, at the end of each pass
};

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

struct replay_result {
  std::size_t events = 0;
  std::size_t peak_live_bytes = 0;
  std::size_t peak_reserved_bytes = 0;
  std::vector<double> ns_per_event{};  // these two by pass
  std::vector<std::uint64_t> driver_calls{};

  [[nodiscard]] double whole_run_ns() const {
    return std::reduce(ns_per_event.begin(), ns_per_event.end()) /
           static_cast<double>(ns_per_event.size());
  }

  // The median of the later passes, or the first if there is only one.
  [[nodiscard]] double warm_ns() const {
    return median({ns_per_event.begin() + (ns_per_event.size() > 1 ? 1 : 0), ns_per_event.end()});
  }

  [[nodiscard]] std::uint64_t later_driver_calls() const {
    return std::reduce(driver_calls.begin() + 1, driver_calls.end());
  }

  [[nodiscard]] double footprint() const {
    return static_cast<double>(peak_reserved_bytes) /
           static_cast<double>(std::max<std::size_t>(peak_live_bytes, 1));
  }
};

template <class Work>
double nanoseconds_for(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - start}.count();
}

// Plays a trace one pass at a time. If it is destroyed before finish(), the blocks still live are
// the target's to clean up.
template <replay_target Target>
class player {
public:
  player(const trace& t, Target& target)
      : trace_{t},
        target_{target},
        pointers_(t.slots + 1),
        resident_{.bytes = t.peak_budgeted_bytes != 0 ? resident_bytes : 0,
                  .memory = has_only_shared_memory(t) ? kind::shared : kind::device,
                  .slot = static_cast<std::uint32_t>(t.slots)} {}

  // Returns the nanoseconds per event. Freeing what is left is not timed.
  double pass(const std::function<void(double)>& on_progress = {}, bool time_the_wait = false) {
    const std::span events{trace_.events};
    double elapsed = 0;
    if (!std::exchange(has_begun_, true))
      elapsed += nanoseconds_for([&] { play({&resident_, 1}); });
    for (std::size_t done = 0; done < events.size(); done += replay_stride) {
      if (on_progress) on_progress(static_cast<double>(done) / static_cast<double>(events.size()));
      const auto part = events.subspan(done, std::min(replay_stride, events.size() - done));
      elapsed += nanoseconds_for([&] { play(part); });
    }
    if (time_the_wait) elapsed += nanoseconds_for([&] { target_.synchronize(); });
    play(trace_.closing_frees);
    target_.synchronize();
    return elapsed / static_cast<double>(std::max<std::size_t>(events.size(), 1));
  }

  // Stops at the end of the first pass, with its blocks still live.
  void play_events() {
    play({&resident_, 1});
    play(trace_.events);
  }

  void finish() {
    resident_.is_free = true;
    if (has_begun_) play({&resident_, 1});
    target_.synchronize();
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
  trace_event resident_;
  bool has_begun_ = false;
};

template <replay_target Target>
replay_result replay(const trace& t, Target& target, const replay_options& options = {}) {
  replay_result result{.events = t.events.size(), .peak_live_bytes = t.peak_live_bytes};
  player<Target> p{t, target};
  for (unsigned pass = 0; pass < options.passes; ++pass) {
    const std::uint64_t calls_before = target.driver_calls();
    const auto on_progress = [&](double fraction) {
      if (options.on_progress) options.on_progress((pass + fraction) / options.passes);
    };
    result.ns_per_event.push_back(p.pass(on_progress, options.time_the_wait));
    result.driver_calls.push_back(target.driver_calls() - calls_before);
  }
  result.peak_reserved_bytes = target.peak_reserved_bytes();
  p.finish();
  return result;
}

}  // namespace cistern::core
