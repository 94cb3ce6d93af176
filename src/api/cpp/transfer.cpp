// The transfers of <cistern/untyped.hpp>, and <cistern/pageable.hpp>
#include <cistern/pageable.hpp>

#include "api/cpp/advice.hpp"
#include "api/cpp/events.hpp"
#include "engine/process.hpp"
#include "engine/transfer/endpoint.hpp"
#include "engine/transfer/settings.hpp"
#include "engine/transfer/transfer.hpp"

namespace cistern {

using detail::event_of;
using detail::marker_of;

event untyped::copy(queue_ref q, const piece& p, const after_events& after, completion done) {
  return event_of(engine::copy(q.impl(), p, marker_of(after), done));
}

event untyped::copy(queue_ref q, const box_piece& p, const after_events& after, completion done) {
  return event_of(engine::copy_box(q.impl(), p, marker_of(after), done));
}

event untyped::copy(queue_ref q, std::span<const piece> pieces, const after_events& after) {
  return event_of(engine::copy_batch(q.impl(), pieces, marker_of(after)));
}

std::future<void> untyped::copy_in_background(queue_ref q, std::span<const piece> pieces,
                                              const after_events& after) {
  return engine::copy_in_background(q.impl(), pieces, marker_of(after));
}

event untyped::fill(queue_ref q, region to, std::span<const std::byte> value,
                    const after_events& after) {
  return event_of(engine::fill(q.impl(), to, value, marker_of(after)));
}

event untyped::prefetch(queue_ref q, region memory, const after_events& after) {
  return event_of(engine::prefetch(q.impl(), memory, marker_of(after)));
}

// An endpoint checks the range against its block, and declares the queue.
void untyped::advise(queue_ref q, region memory, advice hint, bool holds) {
  if (memory.bytes == 0) return;
  engine::endpoint{q.impl(), memory}.require_local();
  if (!on_sycl::backend::takes_advice(q.handle().sycl_queue().get_device())) return;
  if (locate(q, memory.start).memory == kind::shared) detail::pass_advice(q, memory, hint, holds);
}

transfer_options get_transfer_options() { return engine::transfer_settings(); }

void set_transfer_options(const transfer_options& options) {
  engine::replace_transfer_settings(options);
}

bool has_kernels(const device& on) { return on.impl().api.has_kernels(); }

background_copy::~background_copy() {
  if (!core::forked) core::warn_on_failure([&] { wait(); });
}

const void* scoped_pin::pin(queue_ref q, untyped::region memory) {
  return engine::pin(q.impl(), memory);
}

scoped_pin::~scoped_pin() {
  if (start_ != nullptr && !core::forked)
    core::warn_on_failure([&] { engine::unpin(*queue_.impl(), start_); });
}

bool scoped_pin::is_pinned() const {
  return engine::process::get().pins.pinned_part_of({core::address_of(start_), 1}).size != 0;
}

}  // namespace cistern
