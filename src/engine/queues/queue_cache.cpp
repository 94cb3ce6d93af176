#include "engine/queues/queue_cache.hpp"

#include <algorithm>

#include "engine/process.hpp"

namespace cistern::engine {
namespace {

constexpr std::size_t cached_queues = 80;  // PyTorch takes turns among 65 streams

thread_local bool thread_has_ended = false;

queue_state& make_most_recent(const std::shared_ptr<queue_state>& state) {
  queue_cache& cache = process::get().queues;
  thread_queues* const mine = thread_queues::get();
  if (mine == nullptr) {
    cache.keep(state);
    return *state;
  }
  auto slot = std::ranges::find(mine->recent, state);
  if (slot == mine->recent.end()) {
    const auto oldest = std::exchange(*--slot, state);
    if (oldest) cache.keep(oldest);  // hits never reach the cache, so this is its latest use
    cache.keep(state);
  }
  std::rotate(mine->recent.begin(), slot, slot + 1);
  return *state;
}

}  // namespace

__thread thread_queues* this_thread __attribute__((tls_model("initial-exec"))) = nullptr;

thread_queues* thread_queues::get() {
  if (this_thread != nullptr || thread_has_ended) return this_thread;
  thread_local thread_queues queues;
  return this_thread = &queues;
}

thread_queues::~thread_queues() {
  this_thread = nullptr;
  thread_has_ended = true;
}

queue_state& adopt(const void* sycl_queue, const void* caller) {
  const auto state = process::get().queues.state_of(sycl_queue);
  // The queue's handler is the caller's code, and Cistern may now outlast a plug-in.
  if (!state->stream->errors && state.use_count() == 1) core::keep_loaded(caller);
  return make_most_recent(state);
}

queue_state& adopt_named_slowly(device_state& on, std::size_t name, const stream_maker& make) {
  if (this_thread != nullptr) {
    const auto is_it = [&](const auto& state) { return is_named(state.get(), on, name); };
    const auto known = std::ranges::find_if(this_thread->recent, is_it);
    if (known != this_thread->recent.end()) return make_most_recent(std::shared_ptr{*known});
  }
  return make_most_recent(process::get().queues.state_of(on, name, make));
}

queue_state& adopt_native(device_state& on, void* native, const keeper& keep_alive) {
  return adopt_named(on, core::address_of(native), [&] {
    return on.home()->api.wrap(native, keep_alive ? keep_alive() : nullptr);
  });
}

std::shared_ptr<queue_state> queue_cache::state_of(const void* sycl_queue) {
  core::platform& sycl = process::get().hardware.sycl();
  return find_or_make({nullptr, sycl.name_of(sycl_queue)}, [&] {
    const auto [context, commands] = sycl.adopt(sycl_queue);
    return core::make_fork_safe<queue_state>(process::get().context_for(context), commands);
  });
}

std::shared_ptr<queue_state> queue_cache::state_of(device_state& on, std::size_t number,
                                                   const stream_maker& make) {
  return find_or_make({&on, number}, [&] {
    auto state = queue_state::over(on.home(), make());
    state->cached_as = number;
    return state;
  });
}

void queue_cache::add(const std::shared_ptr<queue_state>& state) {
  if (state->handle == nullptr) return;
  const name of{nullptr, process::get().hardware.sycl().name_of(state->handle)};
  const std::lock_guard lock{mutex_};
  enter(of, state);
}

std::shared_ptr<queue_state> queue_cache::find_or_make(
    name wanted, const std::function<std::shared_ptr<queue_state>()>& make) {
  const auto find = [&] {
    const auto entry = by_name_.find(wanted);
    return entry != by_name_.end() ? entry->second.lock() : nullptr;
  };
  std::shared_ptr<queue_state> fresh;  // destroyed after the lock is released
  std::unique_lock lock{mutex_};
  if (auto known = find()) return known;
  lock.unlock();
  fresh = make();
  lock.lock();
  if (auto raced = find()) return raced;
  enter(wanted, fresh);
  return fresh;
}

void queue_cache::enter(name of, const std::shared_ptr<queue_state>& state) {
  if (by_name_.size() >= next_sweep_) {
    std::erase_if(by_name_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * by_name_.size() + 8;
  }
  by_name_[of] = state;
}

void queue_cache::keep(const std::shared_ptr<queue_state>& state) {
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
void queue_cache::forget_dropped(const context_state* context) {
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

}  // namespace cistern::engine
