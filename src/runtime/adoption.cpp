#include "runtime/adoption.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "runtime/portability.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {
namespace {

constexpr std::size_t cached_queues = 32;

struct queue_registry {
  std::mutex mutex;
  // Keyed by hash, so that the registry holds no queue alive.
  std::unordered_multimap<std::size_t, std::weak_ptr<queue_state>> by_hash;
  std::deque<std::shared_ptr<queue_state>> cache;  // most recent first
};

// A hit compares handles and nothing more: copying or hashing a queue costs more than allocating.
// These are plain pointers, usable at any point of exit; a thread_holder owns them.
[[gnu::tls_model(
    "initial-exec")]] thread_local std::array<queue_state*, queues_per_thread> recent{};
thread_local bool holder_destroyed = false;

struct thread_holder {
  ~thread_holder() {
    recent = {};
    holder_destroyed = true;
  }

  recent_queues queues;
  std::size_t next = 0;
};

thread_holder* this_threads_holder() {
  thread_local thread_holder holder;
  return holder_destroyed ? nullptr : &holder;
}

std::shared_ptr<queue_state> create_state(const sycl::queue& q) {
  if (!portability::has_valid_events(q)) {
    throw unsupported{
        "cannot adopt a queue that discards its events, because they tell when memory is free; "
        "make it without discard_events"};
  }
  return make_fork_safe<queue_state>(
      q, device_state::of(q.get_device()).context_for(q.get_context()), nullptr);
}

std::shared_ptr<queue_state> find_or_create(const sycl::queue& q) {
  auto& registry = immortal<queue_registry>();
  const std::size_t hash = std::hash<sycl::queue>{}(q);
  std::vector<std::shared_ptr<queue_state>> held;  // destroyed after the lock is released
  std::shared_ptr<queue_state> fresh;
  for (;;) {
    std::unique_lock lock{registry.mutex};
    std::shared_ptr<queue_state> found;
    for (auto [entry, end] = registry.by_hash.equal_range(hash); entry != end; ++entry) {
      const auto& state = held.emplace_back(entry->second.lock());
      if (state && state->queue == q) found = state;
    }
    if (!found && fresh) found = registry.by_hash.emplace(hash, fresh)->second.lock();
    if (found) {
      std::erase(registry.cache, found);
      registry.cache.push_front(found);
      if (registry.cache.size() > cached_queues) {
        held.push_back(std::move(registry.cache.back()));
        registry.cache.pop_back();
      }
      return found;
    }
    lock.unlock();
    fresh = call_sycl("adopt a queue", [&] { return create_state(q); });
  }
}

[[gnu::noinline]] queue_state& adopt_slowly(const sycl::queue& q) {
  require_unforked();
  const std::shared_ptr<queue_state> state = find_or_create(q);
  if (thread_holder* holder = this_threads_holder()) {
    const std::size_t slot = holder->next++ % queues_per_thread;
    recent[slot] = state.get();
    holder->queues[slot] = state;
  }
  return *state;
}

}  // namespace

queue_state& adopt(const sycl::queue& q) {
  for (queue_state* state : recent) {
    if (state != nullptr && state->queue == q) [[likely]] {
      return *state;
    }
  }
  return adopt_slowly(q);
}

void register_queue(const std::shared_ptr<queue_state>& state) {
  auto& registry = immortal<queue_registry>();
  const std::size_t hash = std::hash<sycl::queue>{}(state->queue);
  const std::lock_guard lock{registry.mutex};
  registry.by_hash.emplace(hash, state);
}

void unregister_queue(const sycl::queue& q) {
  auto& registry = immortal<queue_registry>();
  const std::size_t hash = std::hash<sycl::queue>{}(q);
  const std::lock_guard lock{registry.mutex};
  for (auto [entry, end] = registry.by_hash.equal_range(hash); entry != end;) {
    entry = entry->second.expired() ? registry.by_hash.erase(entry) : std::next(entry);
  }
}

recent_queues hold_recent_queues() {
  const thread_holder* holder = this_threads_holder();
  return holder != nullptr ? holder->queues : recent_queues{};
}

}  // namespace cistern::detail
