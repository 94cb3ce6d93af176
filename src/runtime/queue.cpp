// <cistern/queue.hpp>
#include <cistern/queue.hpp>

#include "runtime/access.hpp"
#include "runtime/process.hpp"
#include "runtime/queue_state.hpp"

namespace cistern {

queue::queue(const device& on, queue_options options)
    : state_{detail::queue_state::create(detail::access::state(on).home(), std::move(options))} {}

queue::queue(const sycl::queue& existing) : state_{detail::adopt(existing).shared_from_this()} {}

sycl::queue& queue::sycl_queue() const {
  detail::require_unforked();
  return state_->for_submitting();
}

device queue::get_device() const noexcept { return detail::access::handle(state_->home->device); }
void queue::wait() const { state_->synchronize(); }
void queue::wait_for(queue_ref other) const { state_->follow(detail::access::state(other)); }

void queue::wait_for(const event_list& events) const {
  detail::require_unforked();
  if (!events.empty()) state_->timeline->follow(*detail::timeline_of(events), 1);
}

queue queue_ref::handle() const { return queue{state_->shared_from_this()}; }

}  // namespace cistern
