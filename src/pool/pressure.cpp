// The remedies for a miss when the pool may not grow. They take memory that other queues have
// freed but may still be using, and so they cost a wait.
#include "pool/miss.hpp"

namespace cistern::core {
namespace {

// Takes the request from wherever it fits best, whoever holds the parts.
address take_best_run(const miss& m, std::optional<size_class> only, std::size_t tolerance) {
  budget::transfer_guard moving{*m.held.bounds.device};
  std::optional<claim> c;
  {
    free_space unused{m.heaps, m.held.all_heaps(), {.only = only}};
    if (const auto run = best_run(m, unused.runs(), tolerance))
      c = unused.take(m.asked.place_in(*run));
  }
  if (!c) return 0;
  moving.note_movement();
  return hand_out_claim(m, *c, m.asked);
}

address take_from_own_class(const miss& m) {
  return take_best_run(m, m.wanted_class,
                       std::max(m.heaps.rules.tolerance.get(), m.held.settings.pending_limit));
}

// Makes this heap's queue wait on the device for a heap's pending blocks, which are then free here.
void follow_pending_blocks(const miss& m, queue_heap& h) {
  budget::transfer_guard moving{*m.held.bounds.device};
  queue_heap::surrendered taken;
  {
    const std::lock_guard lock{m.heaps};
    const std::lock_guard heap_lock{h};
    taken = h.surrender_pending();
  }
  if (taken.memory.empty()) return;
  moving.note_movement();
  try {
    m.held.queues.order_after(*m.own.queue(), taken.work);
  } catch (...) {
    for (const segment& memory : taken.memory) m.pool.cached.put_in_common({memory, taken.work});
    throw;
  }
  const std::lock_guard lock{m.heaps};
  const std::lock_guard own_lock{m.own};
  for (const segment& memory : taken.memory) {
    m.heaps.assign(memory, &m.own);
    m.own.receive(memory, m.own.now());
  }
  for (const size_class c : {size_class::small, size_class::large}) m.heaps.relist(m.own, c);
}

}  // namespace

outcome take_from_any_heap(miss& m) {
  for (queue_heap* h : m.held.all_heaps()) m.pool.cached.reclaim(*h);
  return take_from_own_class(m);
}

outcome take_over_pending(miss& m) {
  for (queue_heap* h : m.held.all_heaps())
    m.own.ordered() ? follow_pending_blocks(m, *h) : m.pool.cached.wait_for_pending(*h);
  return take_from_own_class(m);
}

// This may pin a large slab with a small block, so it comes last.
outcome take_from_any_class(miss& m) { return take_best_run(m, std::nullopt, unlimited); }

}  // namespace cistern::core
