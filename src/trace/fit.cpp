#include "trace/fit.hpp"

#include <cistern/error.hpp>

#include "trace/builder.hpp"

namespace cistern::core {
namespace {

constexpr unsigned passes = replay_options::usual_passes;

// The longer a trace is beside this, the sooner the search takes strides of over half a percent.
constexpr std::size_t searched_events = 4'000'000;

bool can_be_granted(const trace_failure& f) { return f.bytes <= driver_profile{}.capacity / 8; }

}  // namespace

fit smallest_budget(const trace& t, simulation_options options, const trace* also) {
  if (t.peak_budgeted_bytes == 0) return {0, 0};
  fit result;
  try {
    simulation unbounded{t.streams, options};
    replay(t, unbounded);
    result.peak_reserved_bytes =
        round_up_to_printable(unbounded.budgeted_stats().peak_reserved_bytes);
  } catch (const out_of_memory&) {
    return result;
  }

  // A larger budget can fail where a smaller one succeeds, so the search cannot bisect.
  const std::size_t live = t.peak_budgeted_bytes;
  const std::size_t stride_share = std::max<std::size_t>(4, searched_events / t.events.size());
  for (std::size_t next = live + resident_bytes; next < options.driver.capacity;) {
    options.budget = round_up_to_printable(next);
    if (fits(t, options, passes) && (also == nullptr || fits(*also, options, passes)))
      return result.budget = options.budget, result;
    next = options.budget +
           std::max({options.budget / 200, (options.budget - live) / stride_share, granule});
    if (options.budget < result.peak_reserved_bytes)
      next = std::min(next, result.peak_reserved_bytes);
  }
  return result;
}

std::optional<trace> with_failures_granted(const trace& t) {
  std::vector<trace_failure> granted = t.failures;
  std::erase_if(granted, [](const trace_failure& f) { return !can_be_granted(f); });
  if (granted.empty()) return std::nullopt;
  return excerpt_of(t, t.events.size(), 1, granted);
}

failure_analysis analyse(const trace& t, const trace_failure& f) {
  const trace before = excerpt_of(t, f.when.events);
  failure_analysis result;
  for (const trace_event& e : before.closing_frees)
    result.live_bytes += is_budgeted(e.memory) ? e.bytes : 0;

  result.is_simulated = !f.recorded;
  if (f.recorded) {
    result.held = *f.recorded;
  } else if (const auto budget = smallest_budget(before).budget; budget.value_or(0) != 0) {
    simulation device{t.streams, {.budget = *budget}};
    player{before, device}.play_events();
    result.held.reserved_bytes = device.reserved_bytes();
    for (std::size_t s = 0; s < t.stream_names.size(); ++s) {
      if (const std::size_t bytes = device.pending_bytes(s))
        result.held.pending_bytes[t.stream_names[s]] = bytes;
    }
  }
  std::size_t in_use = result.live_bytes + (result.is_simulated ? resident_bytes : 0);
  for (const auto& [stream, bytes] : result.held.pending_bytes) in_use += bytes;
  result.fragmented_bytes = saturating_sub(result.held.reserved_bytes, in_use);

  if (can_be_granted(f) && is_budgeted(f.site.memory)) {
    const trace through = excerpt_of(t, f.when.events, 1, {&f, 1});
    result.slabs_budget = smallest_budget(through).budget;
    result.virtual_budget = smallest_budget(through, {.virtual_backing = true}).budget;
  }
  return result;
}

}  // namespace cistern::core
