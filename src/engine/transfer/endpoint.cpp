#include "engine/transfer/endpoint.hpp"

#include "engine/process.hpp"

namespace cistern::engine {

endpoint::endpoint(queue_state& q, region r)
    : start{static_cast<std::byte*>(r.start)},
      bytes{r.bytes},
      pool{(core::require_unforked(), resource::holding(r.start))},
      memory{pool ? pool->memory : r.memory},
      queue_{q} {
  if (start == nullptr)
    throw invalid_argument{fmt::format("cannot transfer {} bytes at null", r.bytes)};
  if (r.bytes > core::largest_request) detail::throw_too_many(r.bytes, 1);
  if (!pool) {
    const bool may_be_on_card = memory.value_or(kind::device) == kind::device;
    if (const auto other = may_be_on_card ? q.home->api.untrusted_peer_at(start) : nullptr)
      peer = process::get().context_for(other);
    is_foreign = peer != nullptr;
    return;
  }

  is_foreign = !pool->is_reachable_from(q) ||
               (core::is_budgeted(pool->memory) && &pool->device.memory != &q.home->device.memory);
  block = is_foreign ? pool->require_live(start) : pool->declare(q, start);
  if (!covers(block, range_of(r))) {
    throw out_of_range{
        fmt::format("{} bytes at offset {} run past the end of their block of {} bytes; is a byte "
                    "count being used for elements?",
                    r.bytes, core::address_of(start) - block.start, block.size)};
  }
}

kind endpoint::classified() const {
  if (!classified_) classified_ = queue_.home->api.classify(start);
  return *classified_;
}

// A range that the program has pinned counts as pageable, even if the runtime calls it USM.
bool endpoint::is_pageable() const {
  if (memory) return memory == kind::host;
  return process::get().pins.pinned_part_of({core::address_of(start), bytes}).size != 0 ||
         classified() == kind::host;
}

bool endpoint::is_on_device() const { return (memory ? *memory : classified()) == kind::device; }

// A view is of device memory unless it says otherwise, and may lie over any of somebody else's USM.
// Where nothing is known, waiting costs less than asking.
bool endpoint::is_host_accessible() const {
  if (pool || memory != kind::device) return memory != kind::device;
  return classified() == kind::pinned || classified() == kind::shared;
}

void endpoint::require_local() const {
  if (!is_foreign) return;
  const device_state& here = queue_.home->device;
  const device_state& there = pool ? pool->device : peer->device;
  throw context_mismatch{
      fmt::format("this {} memory on {} belongs to another {} than the queue on {}; only a plain "
                  "copy can cross contexts or devices",
                  to_string(memory.value_or(kind::device)), there.info.resource,
                  &there == &here ? "context" : "device", here.info.resource)};
}

}  // namespace cistern::engine
