#include "runtime/adoption.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {
namespace {

constexpr std::size_t cached_queues = 32;

struct thread_queues {
  ~thread_queues();
  recent_queues recent;  // most recent first
  std::shared_ptr<queue_state> spare_handle;
};

// A plain pointer, which is quick to reach and usable at any point of exit. dlopen has little room
// for variables of this model. So it is no flag, which would cover libstdc++'s too, and is not for
// the router that has these sources compiled in.
#ifdef cistern_EXPORTS
[[gnu::tls_model("initial-exec")]]
#endif
thread_local thread_queues* this_thread = nullptr;
thread_local bool thread_has_ended = false;

thread_queues::~thread_queues() {
  this_thread = nullptr;
  thread_has_ended = true;
}

[[gnu::noinline]] thread_queues* start_thread_queues() {
  if (thread_has_ended) return nullptr;
  thread_local thread_queues queues;
  return this_thread = &queues;
}

thread_queues* queues_of_this_thread() {
  return this_thread != nullptr ? this_thread : start_thread_queues();
}

std::shared_ptr<queue_state> create_state(const sycl::queue& q) {
  if (!backend::has_valid_events(q)) {
    throw unsupported{
        "cannot adopt a queue that discards its events, because they tell when memory is free; "
        "make it without discard_events"};
  }
  const auto home = process::get().open(q.get_device()).context_for(q.get_context());
  return make_fork_safe<queue_state>(q, home, nullptr);
}

[[gnu::noinline]] queue_state& adopt_slowly(const sycl::queue& q) {
  require_unforked();
  queue_registry& registry = process::get().queues;
  thread_queues* const mine = queues_of_this_thread();
  if (mine == nullptr) {
    const auto state = registry.state_of(q);
    registry.keep(state);
    return *state;
  }

  auto slot = std::ranges::find_if(mine->recent, [&](auto& s) { return s && s->queue == q; });
  if (slot == mine->recent.end()) {
    const auto state = registry.state_of(q);
    const auto oldest = std::exchange(*--slot, state);
    if (oldest) registry.keep(oldest);  // hits never reach the cache, so this is its latest use
    registry.keep(state);
  }
  std::rotate(mine->recent.begin(), slot, slot + 1);
  return *mine->recent.front();
}

// Inlined, these would store a handle in halves, and the next load of it as a whole would stall.
[[gnu::noinline]] std::shared_ptr<queue_state> take_spare_handle(thread_queues& mine) noexcept {
  return std::move(mine.spare_handle);
}
[[gnu::noinline]] void swap_spare_handle(thread_queues& mine,
                                         std::shared_ptr<queue_state>& handle) noexcept {
  mine.spare_handle.swap(handle);
}

}  // namespace

// A hit compares two handles and nothing more: copying or hashing one costs more than allocating.
queue_state& adopt(const sycl::queue& q) {
  queue_state* const latest = this_thread != nullptr ? this_thread->recent.front().get() : nullptr;
  return latest != nullptr && latest->queue == q ? *latest : adopt_slowly(q);
}

void queue_registry::add(const std::shared_ptr<queue_state>& state) {
  const std::size_t hash = std::hash<sycl::queue>{}(state->queue);
  const std::lock_guard lock{mutex_};
  by_hash_.emplace(hash, state);
}

void queue_registry::remove(const sycl::queue& q) {
  const std::size_t hash = std::hash<sycl::queue>{}(q);
  const std::lock_guard lock{mutex_};
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end;)
    entry = entry->second.expired() ? by_hash_.erase(entry) : std::next(entry);
}

std::shared_ptr<queue_state> queue_registry::state_of(const sycl::queue& q) {
  const std::size_t hash = std::hash<sycl::queue>{}(q);
  std::vector<std::shared_ptr<queue_state>> held;  // destroyed after the lock is released
  for (std::shared_ptr<queue_state> fresh;;) {
    std::unique_lock lock{mutex_};
    for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
      const auto& state = held.emplace_back(entry->second.lock());
      if (state && state->queue == q) return state;
    }
    if (fresh) return by_hash_.emplace(hash, fresh)->second.lock();
    lock.unlock();
    fresh = call_sycl("adopt a queue", [&] { return create_state(q); });
  }
}

void queue_registry::keep(const std::shared_ptr<queue_state>& state) {
  std::shared_ptr<queue_state> evicted;  // destroyed after the lock is released
  const std::lock_guard lock{mutex_};
  if (!cache_.empty() && cache_.front() == state) return;
  std::erase(cache_, state);
  cache_.push_front(state);
  if (cache_.size() > cached_queues) {
    evicted = std::move(cache_.back());
    cache_.pop_back();
  }
}

// The thread's latest queues may be arguments of the running call; then the program still has them.
void queue_registry::forget_dropped(const context_state* context) {
  std::vector<std::shared_ptr<queue_state>> gone;  // destroyed after the lock is released
  const auto take_if_unwanted = [&](std::shared_ptr<queue_state>& state) {
    if (state && (state->is_dropped() || state->home.get() == context))
      gone.push_back(std::move(state));
  };
  if (this_thread != nullptr) {
    std::ranges::for_each(this_thread->recent, take_if_unwanted);
    gone.push_back(std::move(this_thread->spare_handle));
  }
  const std::lock_guard lock{mutex_};
  std::ranges::for_each(cache_, take_if_unwanted);
  std::erase(cache_, nullptr);
}

callback_scope::callback_scope() {
  if (this_thread != nullptr) in_use_ = this_thread->recent;
}

callback_scope::~callback_scope() {
  if (this_thread != nullptr) this_thread->recent.swap(in_use_);
}

// Copying a handle and dropping it are two atomic operations, which cost as much as a pool's whole
// work. So a thread keeps the handle that a container drops for the next one.
std::shared_ptr<queue_state> copy_handle(const std::shared_ptr<queue_state>& state) noexcept {
  if (this_thread == nullptr || this_thread->spare_handle != state) return state;
  return take_spare_handle(*this_thread);
}

// The last handle is not kept, since its queue's errors are due.
void drop_handle(std::shared_ptr<queue_state>& state) noexcept {
  thread_queues* const mine = state.use_count() > 1 ? queues_of_this_thread() : nullptr;
  if (mine != nullptr) swap_spare_handle(*mine, state);
}

}  // namespace cistern::detail
