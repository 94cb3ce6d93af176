#include "transfer/contiguous.hpp"

#include <cstring>

#include "runtime/process.hpp"
#include "transfer/endpoint.hpp"
#include "transfer/engine.hpp"
#include "transfer/settings.hpp"

namespace cistern::transfer {
namespace {

// One thread is slower than the runtime's own staging.
bool is_worth_staging(const queue_state& q, std::size_t bytes, const transfer_options& limits) {
  return bytes >= limits.staging_threshold && copying_threads(q, limits) >= 2 &&
         q.home->device.can_stage;
}

core::range pinned_part_of(const std::byte* start, std::size_t bytes) {
  return detail::process::get().pins.pinned_part_of({core::address_of(start), bytes});
}

}  // namespace

// A CPU device has better use for them.
std::size_t copying_threads(const queue_state& q, const transfer_options& limits) {
  return limits.stage_on_cpu || !q.home->device.is_cpu ? limits.threads : 1;
}

bool may_be_staged(const queue_state& q, const kernel_set::piece& p) {
  return is_worth_staging(q, p.bytes, settings()) || pinned_part_of(p.from, p.bytes).size != 0 ||
         pinned_part_of(p.to, p.bytes).size != 0;
}

void copy_directly(const queue_state& q, sequence& commands, const kernel_set::piece& p) {
  using sycl::usm::alloc;
  if (backend::orders_host_copies(q.home->device.device))
    return commands.copy(p.to, p.from, p.bytes);

  bool pageable = false;
  for (const std::byte* end : {p.from, static_cast<const std::byte*>(p.to)}) {
    const alloc type = sycl::get_pointer_type(end, q.home->context);
    if (type == alloc::device || type == alloc::shared) return commands.copy(p.to, p.from, p.bytes);
    pageable = pageable || type == alloc::unknown;
  }
  const kernel_set* const kernels = kernels_for(q.home->device);
  if (pageable || kernels == nullptr) {
    commands.wait();
    commands.note_time();
    std::memcpy(p.to, p.from, p.bytes);
    commands.note_time();
    return;
  }
  commands.launch([&](sycl::handler& group) { kernels->copy(group, p); });
}

void copy_pageable(queue_state& q, sequence& commands, const kernel_set::piece& p,
                   core::direction way) {
  core::strided pageable{const_cast<std::byte*>(p.from), p.bytes};
  core::strided device{p.to, p.bytes};
  if (way == core::direction::download) std::swap(pageable, device);
  const auto copy_by = [&](bool staging) {
    if (!staging || !copy_staged(q, commands, way, pageable, device)) copy_directly(q, commands, p);
  };

  // A driver refuses a range that is pinned in part.
  if (const core::range pinned = pinned_part_of(pageable.start, p.bytes); pinned.size != 0)
    return copy_by(!covers(pinned, {core::address_of(pageable.start), p.bytes}));
  const transfer_options limits = settings();
  if (!is_worth_staging(q, p.bytes, limits)) return copy_by(false);
  if (p.bytes >= core::route_timer::always_staged || limits.stage_on_cpu) return copy_by(true);
  if (backend::is_recording_graph(q.queue)) return copy_by(false);

  core::route_timer& routes = engine::of(q).routes;
  const auto turn = routes.next(way, p.bytes);
  if (turn.time == nullptr) return copy_by(turn.staged);
  commands.wait();
  const auto start = std::chrono::steady_clock::now();
  copy_by(turn.staged);
  commands.wait();
  routes.report(turn, p.bytes, std::chrono::steady_clock::now() - start);
}

bool copy_staged(queue_state& q, sequence& commands, core::direction way,
                 const core::strided& pageable, const core::strided& device) {
  const transfer_options limits = settings();
  commands.wait();  // not under the engine's lock, where others would be held up by it
  commands.note_time();
  try {
    commands.note_finished(
        engine::of(q).stage(way, pageable, device, limits, copying_threads(q, limits)));
  } catch (const out_of_memory&) {
    return false;
  }
  commands.note_time();
  return true;
}

}  // namespace cistern::transfer
