// A request that its heap cannot serve at once, and the remedies for that.
#pragma once

#include "pool/suballocator.hpp"

namespace cistern::core {

struct miss {
  suballocator& pool;
  queue_heap& own;
  const request asked;
  relief* const help;  // or null

  holdings& held = pool.held;
  heap_set& heaps = pool.held.heaps;
  const size_class wanted_class = heaps.rules.class_of(asked.span());

  std::uint64_t movements = held.bounds.device->movements();  // when this round of remedies began
  int rounds_after_movement = 0;
  std::vector<queue_heap*> busy_lenders{};  // asked in this round, and not yet past their frees
  std::size_t lenders_asked = 0;            // in all rounds
  bool has_more_lenders = false;
};

// Tries the remedies in order. Returns the block, or 0 if none helps.
address serve(miss m);

// What came of a remedy: a block, a reason to start again from the first remedy, or nothing.
struct outcome {
  outcome(address found = 0) : block{found} {}
  static outcome start_again_if(bool worth_it) {
    outcome result;
    result.start_again = worth_it;
    return result;
  }

  address block;
  bool start_again = false;
};

// reuse.cpp: memory that the pool holds already
outcome reuse_own_pending(miss& m);
outcome borrow_at_hand(miss& m);
outcome do_without_lenders(miss& m);
outcome borrow_idle_memory(miss& m);
outcome wait_for_backlog(miss& m);
outcome follow_busy_lenders(miss& m);
outcome return_freed_blocks(miss& m);

// growth.cpp: memory from the driver
outcome grow(miss& m);
outcome release_and_grow(miss& m);

// pressure.cpp: memory that other queues have yet to finish with
outcome take_from_any_heap(miss& m);
outcome take_over_all_unused(miss& m);
outcome take_from_any_class(miss& m);

// The smallest run that holds the request, unless it would leave more than `tolerance` bytes of
// an otherwise unused slab pinned.
std::optional<segment> best_run(const miss& m, std::span<const segment> runs,
                                std::size_t tolerance);
// Takes the request from wherever it fits best in these heaps, whoever holds the parts.
address take_best_run(const miss& m, std::span<queue_heap* const> heaps,
                      std::optional<size_class> only, std::size_t tolerance);
// Makes this heap's queue wait on the device for another's unused blocks, which are then free here.
void take_over_unused(const miss& m, queue_heap& h);
// Makes claimed memory a live block. An ordered heap's queue waits for the memory's old work on the
// device; any other heap's caller waits on the host.
address hand_out_claim(const miss& m, const claim& c, request r);

}  // namespace cistern::core
