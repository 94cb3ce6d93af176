// The remedies for a miss that take memory from the driver.
#include <array>

#include "pool/miss.hpp"

namespace cistern::core {
namespace {

// Releases the units that a plan exchanges. It waits for busy ones only if they would otherwise
// pile up; if not they stay, and the pool grows by no more than it must.
void release_exchanged_units(const miss& m, std::vector<claim> units, growth_plan& how) {
  dependencies work;
  std::size_t bytes = 0;
  for (const claim& c : units) {
    work.add(c.work);
    bytes += c.memory.size;
  }
  try {
    m.held.queues.poll(work);
  } catch (...) {
    for (const claim& c : units) m.pool.cached.put_in_common(c);
    throw;
  }
  if (work.met() || bytes > m.held.settings.pending_limit) {
    m.pool.cached.release(std::move(units));
    return;
  }
  const std::lock_guard lock{m.heaps};
  const std::lock_guard own_lock{m.own};
  for (const claim& c : units) {
    m.heaps.assign(c.memory, &m.own);
    m.own.receive(c.memory, m.own.now());  // only this heap's memory can have been busy
  }
  m.heaps.relist(m.own, m.wanted_class);
  how.wanted = saturating_sub(how.wanted, bytes);
}

// Serves the request from new memory, if that is enough. The only queue gets all of the rest. Among
// several, it goes where each can borrow from it.
address share_out_new_memory(const miss& m, segment memory) {
  const std::lock_guard lock{m.heaps};
  const std::lock_guard common_lock{m.heaps.common};
  const std::lock_guard own_lock{m.own};
  queue_heap& to = m.heaps.open_count() == 1 ? m.own : m.heaps.common;
  m.heaps.assign(memory, &to);
  block& hole = to.receive(memory, 0);
  if (&to == &m.own) m.heaps.relist(m.own, m.wanted_class);
  if (!m.asked.fits(hole)) return 0;
  if (&to == &m.own) return m.own.allocate_in(hole, m.asked);
  const segment part = to.surrender(hole, m.own.place(m.asked, hole));
  m.heaps.assign(part, &m.own);
  return m.own.allocate_exactly(part, 0, m.asked);
}

// Makes each piece a live block, and has the backing map them side by side. The pieces are this
// queue's or idle, so nothing waits.
address remap_free_pages(const miss& m, std::vector<claim> pieces) {
  // The first part speaks for the whole block, so it gets the previous life of all.
  for (std::size_t i = 1; i < pieces.size(); ++i) pieces.front().work.add(pieces[i].work);
  std::vector<range> parts;
  std::size_t left = m.asked.bytes;
  for (const claim& piece : pieces) {
    const std::size_t bytes = std::min(left, piece.memory.size);
    hand_out_claim(m, piece, {bytes, m.asked.alignment_log2, m.asked.tag});
    left -= bytes;
    parts.push_back(piece.memory);
  }
  const auto undo = [&] {
    for (const range part : parts) m.pool.live.deallocate(m.own.queue(), part.start);
  };
  try {
    const address start = m.held.units->join(parts, m.asked.bytes);
    if (start == 0) undo();
    return start;
  } catch (...) {
    undo();
    throw;
  }
}

// What to do next: take free memory that fits after all, or follow the backing's plan.
struct growth_step {
  std::optional<claim> fitting;
  growth_plan plan;
  std::vector<claim> taken;  // what the plan joins or releases
};

growth_step plan_growth(const miss& m, shortfall need, bool may_join) {
  // Slivers are many, and seldom make a difference.
  const std::size_t sliver =
      std::min(m.asked.size(), m.heaps.rules.small_below) / tuning::sliver_share;
  free_space unused{m.heaps,
                    std::array{&m.heaps.common, &m.own},
                    {.only = m.wanted_class, .at_least = std::max(sliver, granule)}};
  growth_step step;
  if (const auto run = best_run(m, unused.runs(), m.heaps.rules.tolerance.get())) {
    step.fitting = unused.take(m.asked.place_in(*run));
    return step;
  }
  if (may_join) need.unused = unused.runs();
  step.plan = m.held.units->plan(need);
  if (m.held.floor != 0) step.plan.release.clear();
  for (const range part : step.plan.join.empty() ? step.plan.release : step.plan.join)
    step.taken.push_back(unused.take(part));
  return step;
}

}  // namespace

// Carries out the backing's plans until the request is served, or growth is refused.
outcome grow(miss& m) {
  backing& units = *m.held.units;
  if (units.reserved() > m.held.settings.release_threshold) m.pool.cached.release_surplus();
  m.held.update_rules();
  for (bool may_join = true;;) {
    budget::transfer_guard moving{*m.held.bounds.device};
    const shortfall need{
        .asked = m.asked, .serves = m.wanted_class, .peak_live = m.heaps.peak_live()};
    growth_step step = plan_growth(m, need, may_join);
    if (step.fitting || !step.taken.empty()) moving.note_movement();
    if (step.fitting) return hand_out_claim(m, *step.fitting, m.asked);
    if (!step.plan.join.empty()) {
      if (const address a = remap_free_pages(m, std::move(step.taken))) return a;
      may_join = false;
      continue;
    }
    release_exchanged_units(m, std::move(step.taken), step.plan);
    const auto memory = units.grow(need, step.plan);
    if (!memory) return {};
    moving.note_movement();
    if (const address a = share_out_new_memory(m, *memory)) return a;
  }
}

// Nothing unused is large enough, so this turns it back into room: idle memory first, and then what
// must be waited for.
outcome release_and_grow(miss& m) {
  const backing& units = *m.held.units;
  for (const bool idle_only : {true, false}) {
    for (queue_heap* h : m.held.all_heaps()) {
      idle_only ? m.held.queues.poll(cache::unfinished_work(*h))
                : m.pool.cached.wait_for_pending(*h);
    }
    // Growth that did not suffice is released again, so each round must end with less than the
    // last.
    for (std::size_t before = unlimited; units.reserved() < before;) {
      before = units.reserved();
      if (const address a = grow(m).block) return a;
      m.pool.cached.release_unused(idle_only,
                                   m.asked.span() + saturating_sub(units.reserved(), before));
    }
  }
  return {};
}

}  // namespace cistern::core
