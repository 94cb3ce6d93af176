#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <utility>

#include "base/size.hpp"
#include "trace/trace.hpp"

namespace cistern::core {

// Assembles a trace from allocations and frees, reusing slots and keeping the peak.
class trace_builder {
public:
  // Returns the block's slot.
  std::uint32_t allocate(std::size_t bytes, std::uint16_t stream = 0,
                         std::size_t alignment = granule, kind memory = kind::device) {
    if (spare_slots_.empty()) {
      spare_slots_.push_back(static_cast<std::uint32_t>(open_.size()));
      open_.emplace_back();
    }
    const std::uint32_t slot = spare_slots_.back();
    spare_slots_.pop_back();
    open_[slot] = {bytes & (2 * largest_request - 1), memory, slot, stream,
                   static_cast<std::uint8_t>(std::countr_zero(alignment))};
    add(open_[slot]);
    trace_.has_kind[static_cast<std::size_t>(memory)] = true;
    live_ += bytes;
    budgeted_ += is_budgeted(memory) ? bytes : 0;
    const bool is_peak = budgeted_ > trace_.peak_budgeted_bytes ||
                         (trace_.peak_budgeted_bytes == 0 && live_ > trace_.peak_live_bytes);
    if (is_peak) trace_.peak.events = trace_.events.size();
    trace_.peak_live_bytes = std::max(trace_.peak_live_bytes, live_);
    trace_.peak_budgeted_bytes = std::max(trace_.peak_budgeted_bytes, budgeted_);
    return slot;
  }

  void free(std::uint32_t slot, std::uint16_t stream = 0) {
    trace_event& e = open_[slot];
    e.is_free = true;
    e.stream = stream;
    add(e);
    live_ -= e.bytes;
    budgeted_ -= is_budgeted(e.memory) ? e.bytes : 0;
    spare_slots_.push_back(slot);
  }

  // Describes the latest allocation.
  void describe(address start, const trace_site& site) {
    const auto [known, is_new] = site_numbers_.try_emplace(site, trace_.sites.size());
    if (is_new) trace_.sites.push_back(site);
    trace_.details.push_back({start, known->second});
  }

  [[nodiscard]] std::size_t size_of(std::uint32_t slot) const { return open_[slot].bytes; }
  [[nodiscard]] std::size_t live_bytes() const { return live_; }
  [[nodiscard]] std::size_t budgeted_bytes() const { return budgeted_; }

  // For what is not an event.
  [[nodiscard]] trace& so_far() { return trace_; }

  trace finish() && {
    for (trace_event e : open_) {
      if (!std::exchange(e.is_free, true)) trace_.closing_frees.push_back(e);
    }
    trace_.slots = open_.size();
    return std::move(trace_);
  }

private:
  void add(const trace_event& e) {
    trace_.events.push_back(e);
    trace_.streams = std::max<std::size_t>(trace_.streams, e.stream + 1U);
  }

  trace trace_;
  std::vector<trace_event> open_;  // by slot: the latest event
  std::vector<std::uint32_t> spare_slots_;
  std::size_t live_ = 0;
  std::size_t budgeted_ = 0;
  std::map<trace_site, std::uint32_t> site_numbers_;
};

// The first `events` of a trace, with every size divided and rounded up. Each of `granted` becomes
// a block that is allocated and at once freed.
inline trace excerpt_of(const trace& whole, std::size_t events, std::size_t divisor = 1,
                        std::span<const trace_failure> granted = {}) {
  trace_builder builder;
  std::vector<std::uint32_t> slots(whole.slots);
  events = std::min(events, whole.events.size());
  for (std::size_t i = 0;; ++i) {
    for (; !granted.empty() && granted.front().when.events == i; granted = granted.subspan(1)) {
      const trace_failure& f = granted.front();
      builder.free(builder.allocate(f.bytes, f.stream, granule, f.site.memory), f.stream);
    }
    if (i == events) return std::move(builder).finish();
    const trace_event& e = whole.events[i];
    if (e.is_free) {
      builder.free(slots[e.slot], e.stream);
    } else {
      slots[e.slot] =
          builder.allocate(divide_up(e.bytes, divisor), e.stream, e.alignment(), e.memory);
    }
  }
}

}  // namespace cistern::core
