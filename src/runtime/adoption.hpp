// Finding the state behind a plain sycl::queue.
//
// Nobody reports the death of such a queue, so the latest few are kept in a bounded cache. One that
// drops out loses nothing: its blocks pass to the pool with their obligations.
#pragma once

#include <array>
#include <memory>

#include "runtime/queue_state.hpp"

namespace cistern::detail {

void register_queue(const std::shared_ptr<queue_state>& state);
void unregister_queue(const sycl::queue& q);

// The state stays valid until this thread has adopted this many other queues.
inline constexpr std::size_t queues_per_thread = 4;
using recent_queues = std::array<std::shared_ptr<queue_state>, queues_per_thread>;

// Keeps this thread's adopted queues alive while a user's callback may adopt others.
recent_queues hold_recent_queues();

}  // namespace cistern::detail
