// <cistern/queue.hpp> and <cistern/queue_group.hpp>
#include <cistern/queue.hpp>
#include <cistern/queue_group.hpp>

#include "runtime/process.hpp"
#include "runtime/queue_state.hpp"

namespace cistern {

queue::queue(const device& on, queue_options options)
    : state_{detail::queue_state::create(on.impl().home(), std::move(options))} {}

queue::queue(const sycl::queue& existing) : state_{detail::adopt(existing).shared_from_this()} {}

sycl::queue& queue::sycl_queue() const {
  detail::require_unforked();
  return state_->for_submitting();
}

device queue::get_device() const noexcept { return device{state_->home->device}; }
void queue::wait() const { state_->synchronize(); }
void queue::wait_for(queue_ref other) const { state_->follow(other.impl()); }

void queue::wait_for(const event_list& events) const {
  detail::require_unforked();
  if (!events.empty()) state_->timeline->follow(*detail::timeline_of(events), 1);
}

queue queue_ref::handle() const { return queue{state_->shared_from_this()}; }

queue_group::queue_group(const sycl::context& context, const sycl::device& on)
    : queue_{detail::process::get().open(on).context_for(context)->group()} {}

queue_group::queue_group(queue_ref member) : queue_{member.impl().home->group()} { add(member); }

void queue_group::add(queue_ref member) const {
  detail::require_unforked();
  detail::queue_state& q = member.impl();
  if (q.home->context != queue_.impl()->home->context)
    throw context_mismatch{"a queue of another context cannot join this group"};
  if (!q.group) queue_.impl()->group->add(q.shared_from_this());
}

void queue_group::remove(queue_ref member) const {
  if (!detail::forked) queue_.impl()->group->remove(member.impl());
}

}  // namespace cistern
