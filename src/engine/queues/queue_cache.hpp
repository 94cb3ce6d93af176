// Finding the state behind a queue that belongs to the program: a sycl::queue, or a native stream.
//
// Nobody reports the death of such a queue, so those used last are kept in a bounded cache, and a
// few more by each thread. One that drops out loses nothing: its blocks pass to the pool with their
// dependencies.
#pragma once

#include <array>
#include <deque>
#include <map>

#include "engine/queues/queue_state.hpp"

namespace cistern::engine {

// Keeps a native stream alive, and returns what lets go of it. Empty for a stream that lasts.
using keeper = std::function<std::function<void()>()>;
using stream_maker = std::function<std::shared_ptr<core::stream>()>;

// Thread-safe.
class queue_cache {
public:
  // The one state of a sycl::queue, which is made if need be.
  std::shared_ptr<queue_state> state_of(const void* sycl_queue);
  // The same for a native stream, by a number that no other of the device has.
  std::shared_ptr<queue_state> state_of(device_state& on, std::size_t number,
                                        const stream_maker& make);
  // Lets state_of() find a queue that Cistern has made.
  void add(const std::shared_ptr<queue_state>& state);

  // Puts a state first in the cache.
  void keep(const std::shared_ptr<queue_state>& state);
  // Drops from the cache, and from this thread's own, the queues that the program no longer has,
  // and any in `context`.
  void forget_dropped(const context_state* context = nullptr);

private:
  // The device of a native stream, or null for a sycl::queue; and its number there.
  using name = std::pair<const device_state*, std::size_t>;

  std::shared_ptr<queue_state> find_or_make(
      name wanted, const std::function<std::shared_ptr<queue_state>()>& make);
  void enter(name of, const std::shared_ptr<queue_state>& state);  // under the lock

  std::mutex mutex_;
  std::map<name, std::weak_ptr<queue_state>> by_name_;
  std::size_t next_sweep_ = 0;
  std::deque<std::shared_ptr<queue_state>> cache_;  // most recent first
};

// What a thread keeps, so that it finds its usual queue without a lock.
struct thread_queues {
  // Null once the thread has begun to end.
  static thread_queues* get();
  ~thread_queues();

  std::array<std::shared_ptr<queue_state>, 4> recent;  // most recent first
  // Copying a handle and dropping it are two atomic operations, which cost as much as a pool's
  // whole work. So a thread keeps the handle that one container drops for the next one.
  std::shared_ptr<queue_state> spare_handle;
};

// Null until thread_queues::get() has been called. It is a plain pointer of this TLS model so that
// reaching it costs one load, at any point of exit.
CISTERN_API extern __thread thread_queues* this_thread __attribute__((tls_model("initial-exec")));

// The state of a sycl::queue. It stays valid until this thread has adopted four other queues.
// `caller` is an address in the code that passed the queue.
queue_state& adopt(const void* sycl_queue, const void* caller);

inline bool is_named(const queue_state* state, const device_state& on, std::size_t name) {
  return state != nullptr && state->cached_as == name && &state->home->device == &on;
}
queue_state& adopt_named_slowly(device_state& on, std::size_t name, const stream_maker& make);

// The same for a native stream that is named again and again, as by a framework. `make` is called
// only if the name is new.
queue_state& adopt_named(device_state& on, std::size_t name, const auto& make) {
  queue_state* const latest = this_thread != nullptr ? this_thread->recent.front().get() : nullptr;
  return is_named(latest, on, name) ? *latest : adopt_named_slowly(on, name, std::cref(make));
}
// With its address for a name. That must not be the per-thread default stream's.
queue_state& adopt_native(device_state& on, void* native, const keeper& keep_alive = {});

// Lives while Cistern runs the user's code, which may adopt any number of queues. At its end the
// thread has the queues again that its callers were using.
class callback_scope {
public:
  callback_scope();
  callback_scope(const callback_scope&) = delete;
  callback_scope& operator=(const callback_scope&) = delete;
  ~callback_scope();

private:
  decltype(thread_queues::recent) in_use_;
};

}  // namespace cistern::engine
