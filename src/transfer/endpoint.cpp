#include "transfer/endpoint.hpp"

#include "base/text.hpp"

namespace cistern::detail {

endpoint::endpoint(queue_state& q, region r)
    : start{static_cast<std::byte*>(r.start)},
      memory{r.memory},
      owner{pool_state::holding(r.start)} {
  if (start == nullptr)
    throw invalid_argument{core::concat("cannot transfer ", r.bytes, " bytes at null")};
  if (r.bytes > core::largest_request) throw_too_many(r.bytes, 1);
  if (!owner) return;

  memory = owner->memory;
  foreign = !owner->is_reachable_from(q) || ((memory == kind::device || memory == kind::shared) &&
                                             &owner->device != &q.home->device);
  block = foreign ? owner->require_live(start) : owner->declare(q, start);
  if (!covers(block, range_of(r))) {
    throw out_of_range{core::concat(r.bytes, " bytes at offset ",
                                    core::address_of(start) - block.start,
                                    " run past the end of their block of ", block.size,
                                    " bytes; is a byte count being used for elements?")};
  }
}

// A host range may be a container over somebody else's USM.
bool endpoint::is_pageable(const queue_state& q) const {
  if (memory != kind::host) return false;
  return owner || sycl::get_pointer_type(start, q.home->context) == sycl::usm::alloc::unknown;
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
  throw context_mismatch{core::concat(
      "this ", to_string(memory), " memory on ", owner->device.info.resource,
      " belongs to another ", same_device ? "context" : "device", " than the queue on ",
      q.home->device.info.resource, "; only a plain copy can cross contexts or devices")};
}

}  // namespace cistern::detail
