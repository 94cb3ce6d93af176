#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <utility>

#include "trace/trace.hpp"

namespace cistern::core {

// Assembles a trace from allocations and frees, reusing slots and keeping the peak.
class trace_builder {
public:
  // Returns the block's slot.
  std::uint32_t allocate(std::size_t bytes, std::uint16_t stream = 0,
                         std::size_t alignment = granule) {
    if (spare_slots_.empty()) {
      spare_slots_.push_back(static_cast<std::uint32_t>(open_.size()));
      open_.emplace_back();
    }
    const std::uint32_t slot = spare_slots_.back();
    spare_slots_.pop_back();
    open_[slot] = {bytes, slot, stream, static_cast<std::uint8_t>(std::countr_zero(alignment))};
    add(open_[slot]);
    live_ += bytes;
    trace_.peak_live_bytes = std::max(trace_.peak_live_bytes, live_);
    return slot;
  }

  void free(std::uint32_t slot, std::uint16_t stream = 0) {
    open_[slot].is_free = true;
    open_[slot].stream = stream;
    add(open_[slot]);
    live_ -= open_[slot].bytes;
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
  std::map<trace_site, std::uint32_t> site_numbers_;
};

// The first `events` of a trace, with every size divided and rounded up.
inline trace excerpt_of(const trace& whole, std::size_t events, std::size_t divisor) {
  trace_builder builder;
  std::vector<std::uint32_t> slots(whole.slots);
  for (const trace_event& e :
       std::span{whole.events}.first(std::min(events, whole.events.size()))) {
    if (e.is_free) {
      builder.free(slots[e.slot], e.stream);
    } else {
      slots[e.slot] = builder.allocate(divide_up(e.bytes, divisor), e.stream, e.alignment());
    }
  }
  return std::move(builder).finish();
}

}  // namespace cistern::core
