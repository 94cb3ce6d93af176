#include "transfer/endpoint.hpp"

#include "base/text.hpp"
#include "runtime/process.hpp"

namespace cistern::transfer {

endpoint::endpoint(queue_state& q, region r)
    : start{static_cast<std::byte*>(r.start)},
      memory{r.memory},
      owner{detail::pool_state::holding(r.start)},
      bytes{r.bytes} {
  if (start == nullptr)
    throw invalid_argument{fmt::format("cannot transfer {} bytes at null", r.bytes)};
  if (r.bytes > core::largest_request) detail::throw_too_many(r.bytes, 1);
  if (!owner) return;

  memory = owner->memory;
  foreign = !owner->is_reachable_from(q) || ((memory == kind::device || memory == kind::shared) &&
                                             &owner->device != &q.home->device);
  block = foreign ? owner->require_live(start) : owner->declare(q, start);
  if (!covers(block, range_of(r))) {
    throw out_of_range{
        fmt::format("{} bytes at offset {} run past the end of their block of {} bytes; is a byte "
                    "count being used for elements?",
                    r.bytes, core::address_of(start) - block.start, block.size)};
  }
}

// A host range may be a container over somebody else's USM. One that the program has pinned is
// only for the runtime's copies, whatever the runtime calls it.
bool endpoint::is_pageable(const queue_state& q) const {
  if (memory != kind::host) return false;
  return owner ||
         detail::process::get().pins.pinned_part_of({core::address_of(start), bytes}).size != 0 ||
         sycl::get_pointer_type(start, q.home->context) == sycl::usm::alloc::unknown;
}

bool endpoint::is_on_device(const queue_state& q) const {
  if (memory != kind::host || owner) return memory == kind::device;
  return sycl::get_pointer_type(start, q.home->context) == sycl::usm::alloc::device;
}

// A view is of device memory unless it says otherwise, and may lie over any of somebody else's USM.
bool endpoint::is_host_accessible(const queue_state& q) const {
  if (memory != kind::device || owner) return host_accessible(memory);
  const sycl::usm::alloc type = sycl::get_pointer_type(start, q.home->context);
  return type == sycl::usm::alloc::host || type == sycl::usm::alloc::shared;
}

void endpoint::require_local(const queue_state& q) const {
  if (!foreign) return;
  const bool same_device = &owner->device == &q.home->device;
  throw context_mismatch{
      fmt::format("this {} memory on {} belongs to another {} than the queue on {}; only a plain "
                  "copy can cross contexts or devices",
                  to_string(memory), owner->device.info.resource,
                  same_device ? "context" : "device", q.home->device.info.resource)};
}

}  // namespace cistern::transfer
