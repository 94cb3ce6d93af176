#pragma once

#include <functional>
#include <optional>

#include "pool/holdings.hpp"

namespace cistern::core {

// What can be done to a pool's live blocks, from any queue. A call returns false, or nothing, if
// there is no such block. A `start` is a block's first byte, and a `where` is any of its bytes.
// Thread-safe.
class live_blocks {
public:
  using timeline_ptr = std::shared_ptr<timeline>;

  explicit live_blocks(holdings& held) : held_{held} {}

  // The block's start and its requested size.
  std::optional<range> find(address where);

  struct description {
    range memory;
    std::size_t alignment;
    std::uint16_t tag;
    timeline_ptr home;    // the queue that allocated it, unless that is gone
    block_record record;  // `ready` includes the previous life on that queue
  };
  std::optional<description> describe(address where);

  // Calls change(record) under a lock, so it must not drop the last handle to a queue. Unlike the
  // others, it also finds a held block that the program has freed.
  bool edit(address where, const std::function<void(block_record&)>& change);

  // As find(). It also orders `queue` after all that must pass before the block is touched, and
  // makes it a user, which the block's free will wait for.
  std::optional<range> declare(const timeline_ptr& queue, address where);

  // A user, or the allocating queue, that is recording a graph. Null if there is none.
  timeline_ptr recording_user(address where);

  // Frees a block on any queue, or on none. `events`, if given, is further work that uses the
  // block; on an out-of-order queue it stands in for the queue.
  bool deallocate(const timeline_ptr& queue, address start, const timeline_ptr& events = {});
  // The same without a search, for a block that has no record and whose own queue is not recording
  // a graph. It may also return false for such a block.
  bool deallocate_quickly(const timeline_ptr& queue, address start);
  // What a free would wait for.
  std::optional<dependencies> work_at_free(const timeline_ptr& queue, address where,
                                           const timeline_ptr& events = {});
  // Frees a block that the caller knows to be idle.
  bool deallocate_idle(address start);

  // Changes a block's size without moving it, if it can. `queue` is declared on it first. What is
  // added is ready in the order of the block's own queue, or idle if `must_be_idle`.
  bool resize(const timeline_ptr& queue, address start, std::size_t bytes, bool must_be_idle);

  void mark_discardable(address where);

  // Calls visit(heap, block) under the heap's lock. A joined block comes as its parts.
  void for_each(const std::function<void(const queue_heap&, const block&)>& visit);

private:
  template <class Visit>
  bool visit_in_heap(address where, bool interior, Visit visit);
  template <class Visit>
  std::optional<range> visit_block(address where, Visit visit);
  bool free_joined(address start, const dependencies& work);
  void forget_abandoned_users(address start);

  holdings& held_;
};

}  // namespace cistern::core
