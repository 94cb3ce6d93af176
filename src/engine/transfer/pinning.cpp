// Pinning a range of the program's own.
#include "engine/process.hpp"
#include "engine/transfer/endpoint.hpp"

namespace cistern::engine {

const void* pin(queue_state& q, region memory) {
  if (memory.bytes == 0 || !endpoint{q, memory}.is_pageable()) return nullptr;
  pinned_ranges& pins = process::get().pins;
  const core::range wanted = range_of(memory);
  if (!pins.add(wanted)) throw invalid_argument{"part of this range is pinned already"};
  try {
    if (q.home->api.pin(wanted)) pins.note_pinned(wanted.start);
  } catch (...) {
    pins.remove(wanted.start);
    throw;
  }
  return memory.start;
}

// The range is about to be freed, so it is unpinned even if the queue cannot be waited for.
void unpin(queue_state& q, const void* start) {
  pinned_ranges& pins = process::get().pins;
  const core::address first = core::address_of(start);
  if (!core::exiting && !q.stream->is_recording())
    core::warn_on_failure([&] { q.stream->wait(q.stream->now()); });
  const bool was_pinned = pins.pinned_part_of({first, 1}).size != 0;
  pins.remove(first);
  if (was_pinned && !core::exiting) q.home->api.unpin(first);
}

}  // namespace cistern::engine
