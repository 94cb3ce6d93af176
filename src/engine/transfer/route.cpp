#include "engine/transfer/route.hpp"

#include "engine/process.hpp"
#include "engine/transfer/settings.hpp"

namespace cistern::engine {
namespace {

using core::direction;
using by = route::by;

// One thread is slower than the runtime's own staging.
bool is_worth_staging(const queue_state& q, std::size_t bytes) {
  const transfer_options limits = transfer_settings();
  return bytes >= limits.staging_threshold && copying_threads(q, limits) >= 2 &&
         q.home->device.facts.shares_pinned_allocations;
}

core::range pinned_part_of(const std::byte* start, std::size_t bytes) {
  return process::get().pins.pinned_part_of({core::address_of(start), bytes});
}

// It saves an upload the wait for its queue, and is faster than the driver for all but the shortest
// downloads. It changes no order: the driver would touch the pageable end at the same moment.
bool is_worth_bouncing(const queue_state& q, std::size_t bytes, direction way, completion done) {
  constexpr std::size_t shortest_download = 32 * core::KiB;
  const bool gains = way == direction::upload
                         ? done == completion::host_ends
                         : done != completion::later && bytes >= shortest_download;
  return gains && bytes <= bounce_buffer::largest_copy &&
         q.home->device.facts.copies_pageable_at_once && q.stream->in_order() && !q.group;
}

}  // namespace

// A CPU device has better use for its cores.
std::size_t copying_threads(const queue_state& q, const transfer_options& limits) {
  return q.home->device.is_cpu ? 1 : limits.threads;
}

route route_between(queue_state& q, const endpoint& from, const endpoint& to, completion done) {
  if (from.start == to.start) return {.means = by::nothing};
  if (from.is_foreign || to.is_foreign)
    return {.means = by::crossing, .across = std::make_shared<crossing>(q, from, to, done)};

  const core::byte_copy what{to.start, from.start, from.bytes};
  for (const direction way : {direction::upload, direction::download}) {
    const endpoint& host = way == direction::upload ? from : to;
    const endpoint& device = way == direction::upload ? to : from;
    if (host.memory.value_or(kind::host) != kind::host ||
        device.memory.value_or(kind::device) != kind::device)
      continue;
    const bool is_for_staging =
        pinned_part_of(host.start, host.bytes).size != 0 || is_worth_staging(q, host.bytes);
    // Finding out where an end lies is slow, so it is done only if the answer could matter.
    if (!(is_for_staging || is_worth_bouncing(q, what.bytes, way, done)) || !host.is_pageable() ||
        !device.is_on_device())
      continue;
    if (is_for_staging) return route_for_pageable(q, what, way);
    // A host task that has yet to run may be what writes an upload's source.
    if (way == direction::download ||
        (!q.stream->is_recording() && q.stream->has_handed_over_all()))
      return {by::bounce, way};
  }
  return {};
}

route route_for_pageable(const queue_state& q, const core::byte_copy& what, direction way) {
  const auto staged_if = [&](bool staged) {
    return route{staged ? by::staging : by::runtime, way};
  };
  const std::byte* const pageable = way == direction::upload ? what.from : what.to;

  // A driver refuses a range that is pinned in part.
  if (const core::range pinned = pinned_part_of(pageable, what.bytes); pinned.size != 0)
    return staged_if(!covers(pinned, {core::address_of(pageable), what.bytes}));
  return staged_if(is_worth_staging(q, what.bytes) && !q.stream->is_recording() &&
                   q.home->staging.pays_off(what.bytes, transfer_settings()));
}

void run(queue_state& q, sequence& commands, const core::byte_copy& what, const route& how) {
  if (how.means == by::nothing) return;
  if (how.means == by::crossing) return how.across->run(q, commands, what);
  core::strided pageable{const_cast<std::byte*>(what.from), what.bytes};
  core::strided device{what.to, what.bytes};
  if (how.way == direction::download) std::swap(pageable, device);
  if (how.means != by::staging || !copy_staged(q, commands, how.way, pageable, device))
    commands.copy(what);
}

bool copy_staged(queue_state& q, sequence& commands, direction way, const core::strided& pageable,
                 const core::strided& device) {
  const transfer_options limits = transfer_settings();
  core::marker_ptr last_trip;
  // The wait comes before the stager's lock, where others would be held up by it.
  commands.on_host([&] {
    try {
      last_trip = q.home->staging.stage(way, pageable, device, limits, copying_threads(q, limits));
      commands.note_finished(last_trip);
    } catch (const out_of_memory&) {  // NOLINT(bugprone-empty-catch): the caller goes direct
    }
  });
  return last_trip != nullptr;
}

}  // namespace cistern::engine
