// What every front end can do with a block, whichever pool it is of. Each function has the rules
// of its namesake in <cistern/memory.hpp>.
#pragma once

#include "engine/memory/resource.hpp"

namespace cistern::engine {

[[gnu::always_inline]] inline void* allocate(resource& from, queue_state& q, std::size_t bytes,
                                             const allocation_options& options) {
  void* const block = from.allocate_quickly(q, bytes, options);
  return block != nullptr ? block : from.allocate(q, bytes, options);
}

resource& pool_of_group(queue_state& group, kind memory);

// The pool that serves a queue unless the caller names another. A group that has no member stands
// for queues that Cistern does not know, and has a pool of its own.
[[gnu::always_inline]] inline resource& pool_of(queue_state& q, kind memory) {
  if (q.group) [[unlikely]] {
    return pool_of_group(q, memory);
  }
  return q.home->default_pool(memory);
}

// Looks the block up, and frees it after `events` too, unless they are null. In a forked child it
// does nothing, so that the child can destroy its buffers and exit.
[[gnu::noinline]] void deallocate_anywhere(queue_state& q, const void* pointer,
                                           const core::marker_ptr& events = {});

// `likely` is the pool that the block is probably of, or null.
[[gnu::always_inline]] inline void deallocate(resource* likely, queue_state& q,
                                              const void* pointer) {
  if (likely == nullptr || !likely->deallocate_quickly(q, pointer)) [[unlikely]] {
    deallocate_anywhere(q, pointer);
  }
}

[[gnu::always_inline]] inline void deallocate(queue_state& q, const void* pointer) {
  deallocate(q.home->existing_default_pool(kind::device), q, pointer);
}

// Keeps at most `bytes_to_keep`.
void* reallocate(queue_state& q, void* pointer, std::size_t bytes, std::size_t bytes_to_keep,
                 const allocation_options& options);

// Frees `old`, and gives its users to `fresh`, a new block that stands for it from now on.
void take_place_of(queue_state& q, void* old, void* fresh);

void used_on(queue_state& q, const void* pointer);
void discard_on_suspend(const void* block);

struct found_block {
  core::range memory;
  std::shared_ptr<resource> pool;
};
std::optional<found_block> lookup(const void* pointer);

void adopt_usm(queue_state& q, void* pointer);
void* release_usm(queue_state& q, void* pointer);

}  // namespace cistern::engine
