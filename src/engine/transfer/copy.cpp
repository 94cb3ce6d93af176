// Copies of one range.
#include "engine/transfer/copy.hpp"

namespace cistern::engine {

planned_copy::planned_copy(queue_state& q, const piece& p, completion done)
    : what_{static_cast<std::byte*>(p.to.start), static_cast<const std::byte*>(p.from.start),
            p.from.bytes} {
  if (p.from.bytes != p.to.bytes) detail::throw_unequal(p.from.bytes, p.to.bytes);
  if (what_.bytes == 0) return;
  const endpoint from{q, p.from};
  const endpoint to{q, p.to};
  if (from.start != to.start && overlap(range_of(p.from), range_of(p.to))) {
    throw invalid_argument{fmt::format(
        "the ends of this copy of {} bytes overlap; copy through a temporary", what_.bytes)};
  }
  waits_ = must_wait(done, from, to);
  route_ = route_between(q, from, to, done);
  if (route_.means == route::by::bounce)
    waits_if_bounced_ = done == completion::all || to.is_host_accessible();
}

submitted planned_copy::run(queue_state& q, core::marker_ptr after) const {
  // The events that it must follow may be what writes its source.
  const bool bounces = route_.means == route::by::bounce && !after;
  sequence commands{q, std::move(after)};
  if (waits_) commands.will_wait();
  const bool has_bounced = bounces && q.home->bounce.copy(commands, route_.way, what_);
  if (!has_bounced) engine::run(q, commands, what_, route_);
  if (has_bounced ? waits_if_bounced_ : waits_) commands.wait();
  return std::move(commands).finish();
}

submitted copy(queue_state& q, const piece& p, core::marker_ptr after, completion done) {
  const observed_transfer observed{"copy", p.to.bytes};
  return planned_copy{q, p, done}.run(q, std::move(after));
}

}  // namespace cistern::engine
