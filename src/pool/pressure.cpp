// The remedies for a miss when the pool may not grow. They take memory that other queues have
// freed but may still be using, and so they cost a wait.
#include <array>

#include "pool/miss.hpp"

namespace cistern::core {
namespace {

address take_from_own_class(const miss& m) {
  return take_best_run(m, m.held.all_heaps(), m.wanted_class, m.heaps.rules.tolerance.get());
}

}  // namespace

void take_over_unused(const miss& m, queue_heap& h) {
  budget::transfer_guard moving{*m.held.bounds.device};
  queue_heap::surrendered taken;
  {
    free_space unused{m.heaps, std::array{&h}, {.only = m.wanted_class}};
    taken = h.surrender_pending();
    for (const segment& run : unused.runs()) {
      taken.work.add(unused.take(run).work);
      taken.memory.push_back(run);
    }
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

outcome take_from_any_heap(miss& m) {
  for (queue_heap* h : m.held.all_heaps()) m.pool.cached.reclaim(*h);
  return take_from_own_class(m);
}

outcome take_over_all_unused(miss& m) {
  for (queue_heap* h : m.held.all_heaps())
    m.own.ordered() ? take_over_unused(m, *h) : m.pool.cached.wait_for_pending(*h);
  return take_from_own_class(m);
}

// This may pin a large slab with a small block, so it comes last.
outcome take_from_any_class(miss& m) {
  return take_best_run(m, m.held.all_heaps(), std::nullopt, unlimited);
}

}  // namespace cistern::core
