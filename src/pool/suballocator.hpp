#pragma once

#include <string>

#include "pool/cache.hpp"
#include "pool/live_blocks.hpp"

namespace cistern::core {

// What the owner of a suballocator can do for a request that the pool cannot serve by itself. Each
// call returns true if the request is worth trying again.
class relief {
public:
  virtual bool make_room() = 0;
  // Called only when nothing else is left.
  virtual bool last_resort() { return false; }

protected:
  ~relief() = default;
};

// Cuts a driver's memory into blocks, and decides which block is safe to hand out on which queue.
// A hit takes one heap's lock and nothing else; miss.cpp says what happens otherwise. No heap's
// lock is held across a call to a device. Thread-safe.
class suballocator {
public:
  suballocator(std::shared_ptr<memory_source> source, const pool_settings& settings);
  suballocator(const suballocator&) = delete;
  suballocator& operator=(const suballocator&) = delete;
  ~suballocator();

  // With `queue_order`, and if the queue is in-order, the heap's blocks are ready only for work
  // submitted to that queue. Otherwise, or with no queue, they are idle.
  queue_heap& open_heap(std::shared_ptr<timeline> queue, bool queue_order);
  // The heap's live blocks stay valid. Calls no device.
  void close_heap(queue_heap& h);

  // A hit, or else 0. The request must be within `largest_block`.
  [[gnu::always_inline]] address allocate_at_hand(queue_heap& h, request r) {
    address start = 0;
    {
      const std::lock_guard lock{h};
      start = h.allocate(r);
    }
    held.note_live_bytes(h);
    return start;
  }
  // 0 if the memory cannot be had.
  address try_allocate(queue_heap& h, request r, relief* help = nullptr) {
    const address start = r.bytes <= largest_block ? allocate_at_hand(h, r) : 0;
    return start != 0 ? start : allocate_on_miss(h, r, help);
  }
  // Frees a block of this heap that only its queue has used. False for any other: see `live`.
  [[gnu::always_inline]] static bool deallocate(queue_heap& h, address start) {
    const std::lock_guard lock{h};
    return h.deallocate(start);
  }

  // Why a request failed and what to do, given the statistics of the pools that share its limit.
  [[nodiscard]] std::string explain_shortage(request r, const statistics& s);
  [[nodiscard]] statistics stats();
  // Everything submitted so far that may use the pool's memory.
  [[nodiscard]] dependencies all_work();
  // Checks every invariant. Throws std::logic_error.
  void validate();

  holdings held;
  live_blocks live{held};
  cache cached{held};
  // Slabs are the driver's to refuse, but nobody else would stop a block across several mappings.
  const std::size_t largest_block;

private:
  [[gnu::noinline]] address allocate_on_miss(queue_heap& h, request r, relief* help);

  std::atomic<unsigned> closed_heaps_{0};  // since their remains were last looked at
};

}  // namespace cistern::core
