// Finding the state behind a plain sycl::queue.
//
// Nobody reports the death of such a queue, so those used last are kept in a bounded cache, and a
// few more by each thread. One that drops out loses nothing: its blocks pass to the pool with their
// dependencies.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "runtime/queue_state.hpp"

namespace cistern::detail {

class queue_registry {
public:
  void add(const std::shared_ptr<queue_state>& state);
  void remove(const sycl::queue& q);

  // The one state of this queue, which is made if need be.
  std::shared_ptr<queue_state> state_of(const sycl::queue& q);

  // Puts a state first in the cache.
  void keep(const std::shared_ptr<queue_state>& state);

  // Drops from the cache, and from this thread's own, the queues that the program no longer has,
  // and any in `context`.
  void forget_dropped(const context_state* context = nullptr);

private:
  std::mutex mutex_;
  // Keyed by hash, so that it holds no queue alive.
  std::unordered_multimap<std::size_t, std::weak_ptr<queue_state>> by_hash_;
  std::deque<std::shared_ptr<queue_state>> cache_;  // most recent first
};

// What adopt() returns stays valid until its thread has adopted this many other queues.
inline constexpr std::size_t queues_per_thread = 4;
using recent_queues = std::array<std::shared_ptr<queue_state>, queues_per_thread>;

// Lives while Cistern runs the user's code, which may adopt any number of queues. At its end the
// thread has the queues again that its callers were using.
class callback_scope {
public:
  callback_scope();
  callback_scope(const callback_scope&) = delete;
  callback_scope& operator=(const callback_scope&) = delete;
  ~callback_scope();

private:
  recent_queues in_use_;
};

}  // namespace cistern::detail
