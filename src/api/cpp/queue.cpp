// <cistern/queue.hpp> and <cistern/queue_group.hpp>
#include <cistern/queue_group.hpp>

#include "api/cpp/events.hpp"
#include "engine/process.hpp"

namespace cistern {
namespace {

using engine::queue_state;
using engine::this_thread;

// A hit compares two handles and nothing more: copying or hashing one costs more than allocating.
bool is_over(const queue_state* state, const sycl::queue& q) {
  return state != nullptr && state->handle != nullptr &&
         *static_cast<const sycl::queue*>(state->handle) == q;
}

[[gnu::noinline]] queue_state& adopt_slowly(const sycl::queue& q, const void* caller) {
  if (this_thread != nullptr && !core::forked) {
    auto& recent = this_thread->recent;
    const auto slot = std::ranges::find_if(recent, [&](auto& s) { return is_over(s.get(), q); });
    if (slot != recent.end()) {
      std::rotate(recent.begin(), slot, slot + 1);
      return *recent.front();
    }
  }
  return engine::adopt(&q, caller);
}

// Inlined, these would store a handle in halves, and the next load of it as a whole would stall.
[[gnu::noinline]] std::shared_ptr<queue_state> take_spare_handle() noexcept {
  return std::move(this_thread->spare_handle);
}

[[gnu::noinline]] void swap_spare_handle(std::shared_ptr<queue_state>& handle) noexcept {
  if (this_thread != nullptr || engine::thread_queues::get() != nullptr)
    this_thread->spare_handle.swap(handle);
}

}  // namespace

queue_state& detail::adopt(const sycl::queue& q) {
  queue_state* const latest = this_thread != nullptr ? this_thread->recent.front().get() : nullptr;
  return is_over(latest, q) ? *latest : adopt_slowly(q, __builtin_return_address(0));
}

std::shared_ptr<queue_state> detail::copy_handle(
    const std::shared_ptr<queue_state>& state) noexcept {
  if (this_thread == nullptr || this_thread->spare_handle != state) return state;
  return take_spare_handle();
}

// The last handle is not kept, since its queue's errors are due.
void detail::drop_handle(std::shared_ptr<queue_state>& state) noexcept {
  if (state.use_count() > 1) swap_spare_handle(state);
}

queue::queue(const device& on, const queue_options& options)
    : state_{queue_state::create(on.impl().home(), options)} {}

sycl::queue& queue::sycl_queue() const {
  core::require_unforked();
  return *static_cast<sycl::queue*>(state_->handle);
}

device queue::get_device() const noexcept { return device{state_->home->device}; }
void queue::wait() const { state_->synchronize(); }
void queue::wait_for(queue_ref other) const { state_->follow(other.impl()); }

void queue::wait_for(const after_events& events) const {
  core::require_unforked();
  if (const auto point = detail::marker_of(events))
    state_->order->follow(*core::timeline_of(point), core::only_epoch);
}

queue queue_ref::handle() const { return queue{state_->shared_from_this()}; }

queue_group::queue_group(const sycl::context& context, const sycl::device& on)
    : queue_{engine::process::get().context_for(&context, &on)->group()} {}

queue_group::queue_group(queue_ref member) : queue_{member.impl().home->group()} { add(member); }

void queue_group::add(queue_ref member) const {
  engine::queue_set::join(*queue_.impl(), member.impl());
}

void queue_group::remove(queue_ref member) const { queue_.impl()->group->remove(member.impl()); }

}  // namespace cistern
