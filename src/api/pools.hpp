// Putting a pool together: the pool itself, and the adaptors that its options ask for.
#pragma once

#include "runtime/pool_state.hpp"

namespace cistern::detail {

std::shared_ptr<pool_state> make_pool(const context_state& home, kind memory, pool_options options,
                                      bool share_slabs = true);

pool_state& make_default_pool(context_state& home, kind memory);

inline pool_state& default_pool_of(context_state& home, kind memory) {
  pool_state* const existing = memory <= kind::host ? home.default_pool(memory) : nullptr;
  return existing != nullptr ? *existing : make_default_pool(home, memory);
}

[[gnu::always_inline]] inline void* allocate_from(pool_state& from, queue_state& q,
                                                  std::size_t bytes,
                                                  const allocation_options& options) {
  void* const block = from.allocate_quickly(q, bytes, options);
  return block != nullptr ? block : from.allocate(q, bytes, options);
}

// Frees a block of any pool. `likely` may be null.
[[gnu::noinline]] void deallocate_anywhere(queue_state& q, const void* pointer,
                                           const pool_state* likely);

// In a forked child a free does nothing, so that the child can destroy its buffers and exit.
[[gnu::always_inline]] inline void deallocate_from(const pool_state* likely, queue_state& q,
                                                   const void* pointer) {
  if (forked.load(std::memory_order_relaxed)) [[unlikely]] {
    return;
  }
  if (likely != nullptr && likely->deallocate_quickly(q, pointer)) [[likely]] {
    return;
  }
  deallocate_anywhere(q, pointer, likely);
}

}  // namespace cistern::detail
