#include "engine/transfer/crossing.hpp"

#include "base/finally.hpp"
#include "engine/device_state.hpp"
#include "engine/transfer/route.hpp"

namespace cistern::engine {
namespace {

using core::direction;
using service = context_state::service;

// Whether the queues of one context can copy an end that is of another.
bool reaches(const context_state& from, const endpoint& end, const context_state& its_own) {
  return &from == &its_own ||
         from.device.api.gain_access(its_own.device.api,
                                     end.is_on_device() ? kind::device : kind::pinned);
}

}  // namespace

crossing::crossing(queue_state& q, const endpoint& from, const endpoint& to, completion done)
    : planned_for_{&q}, blocks_{done != completion::later} {
  require_not_recording(*q.stream, "copy between contexts or devices");
  const auto context_of = [&](const endpoint& end) {
    if (end.pool) earlier_.add(end.pool->work_on(q, end.block.start).without(q.order.get()));
    if (!end.is_foreign) return q.home;
    if (end.peer) return end.peer;
    end.pool->declare(q, end.start);
    return end.pool->context.shared_from_this();
  };
  reader_ = context_of(from);
  writer_ = context_of(to);

  // One context does it all if it reaches both ends. Every context reaches pageable memory. Else
  // that of a device end is asked, and of two such the queue's own.
  if (from.is_pageable()) pageable_ = direction::upload;
  if (to.is_pageable()) pageable_ = direction::download;
  const bool reader_leads =
      pageable_ ? to.is_pageable() : from.is_on_device() && (to.is_foreign || !to.is_on_device());
  const std::shared_ptr<context_state> leader = reader_leads ? reader_ : writer_;
  if (pageable_ ||
      (reader_leads ? reaches(*leader, to, *writer_) : reaches(*leader, from, *reader_)))
    reader_ = writer_ = leader;
}

void crossing::run(queue_state& q, sequence& commands, const core::byte_copy& what) const {
  const bool is_own = is_direct() && reader_ == q.home;
  // In the background it runs on the general service queue, which must wait for no other.
  const bool blocks = blocks_ || pageable_ || &q != planned_for_;
  if (blocks) earlier_.wait();
  if (is_own) {
    earlier_.order_before(*q.stream);
    commands.copy(what);
    if (blocks) commands.wait();
  } else if (blocks) {
    commands.on_host([&] { pageable_ ? run_pageable(what) : run_to_the_end(what); });
  } else {
    commands.on_other_queues([&](core::marker& start) { return submit(what, &start); });
  }
}

void crossing::run_to_the_end(const core::byte_copy& what) const {
  submit(what, nullptr)->wait();
  reader_->service_queue(service::outbound).report_errors();
  writer_->service_queue(service::inbound).report_errors();
}

// It is an ordinary upload or download of the other context's, and may be staged there.
void crossing::run_pageable(const core::byte_copy& what) const {
  queue_state& own = reader_->service_queue();
  sequence commands{own, nullptr};
  engine::run(own, commands, what, route_for_pageable(own, what, *pageable_));
  commands.wait();
}

core::marker_ptr crossing::submit(const core::byte_copy& what, core::marker* after) const {
  core::stream& down = *reader_->service_queue(service::outbound).stream;
  earlier_.order_before(down);
  if (is_direct()) return down.copy(what, after);

  core::stream& up = *writer_->service_queue(service::inbound).stream;
  // No queue would stand for the chunks that are on their way, so their blocks could be reused.
  const auto finish = core::undo_on_failure([&] {
    down.synchronize();
    up.synchronize();
  });
  if (after != nullptr) down.do_nothing(after, false);
  return reader_->relaying.copy({down, up, writer_->device.facts}, what, after == nullptr);
}

}  // namespace cistern::engine
