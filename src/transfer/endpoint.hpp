#pragma once

#include <memory>

#include "runtime/pool_state.hpp"
#include "transfer/transfer.hpp"

namespace cistern::transfer {

// One end of a transfer: checked against its block, if it is pooled, and with the queue declared.
struct endpoint {
  // Throws invalid_argument for null, invalid_pointer for a freed block, and out_of_range if the
  // region runs past its block.
  endpoint(queue_state& q, region r);

  // These may ask the runtime, which costs about a microsecond.
  [[nodiscard]] bool is_pageable(const queue_state& q) const;
  [[nodiscard]] bool is_on_device(const queue_state& q) const;
  [[nodiscard]] bool is_host_accessible(const queue_state& q) const;

  void require_local(const queue_state& q) const;

  std::byte* start;
  kind memory;
  std::shared_ptr<detail::pool_state> owner;
  std::size_t bytes;
  core::range block;     // empty unless pooled
  bool foreign = false;  // in another context, or on another device, than the queue
};

inline bool overlap(core::range a, core::range b) { return a.start < b.end() && b.start < a.end(); }
inline bool covers(core::range whole, core::range part) {
  return whole.contains(part.start) && part.size <= whole.end() - part.start;
}
inline core::range range_of(region r) { return {core::address_of(r.start), r.bytes}; }

}  // namespace cistern::transfer
