// The remedies for a miss that find memory within the pool while it has room to grow.
//
// Asking a queue how far it has come costs as much as hundreds of pool operations. So a pool that
// keeps asking earns *slack*, a percentage of its peak, and grows into that instead. Queues that
// stay busy may grow it by the most slack at once. Only beyond that does one wait for another.

#include "base/finally.hpp"
#include "pool/miss.hpp"
#include "pool/tuning.hpp"

namespace cistern::core {
namespace {

address take_from_own_heap(const miss& m) {
  const std::lock_guard lock{m.own};
  return m.own.allocate(m.asked);
}

// Nearer to its limit, the pool spends polls and waits to fit.
bool has_room(const miss& m) {
  return m.held.units->reserved() + m.asked.size() <= m.held.bounds.limit() / 2;
}

std::size_t earned_slack(const miss& m) {
  if (!has_room(m)) return 0;
  const std::size_t polls = m.held.queues.total() + m.held.loans;
  return std::min(polls / tuning::polls_per_percent, tuning::most_slack);
}

// What the pool may hold with so much slack.
std::size_t bound_with(const miss& m, std::size_t slack) {
  return plus_percent(m.heaps.peak_live(), slack) + m.held.units->allowance();
}

// Small blocks have half of the allowance, whatever the large ones hold.
bool grows_without_asking(const miss& m) {
  const std::size_t slack = earned_slack(m);
  if (slack == 0) return false;
  const backing& units = *m.held.units;
  return units.reserved() + m.asked.size() <= bound_with(m, slack) ||
         (m.wanted_class == size_class::small &&
          units.reserved_for_small() < units.allowance() / 2);
}

// A marker on an out-of-order queue is a barrier, which costs as much as several launches.
bool markers_are_barriers(const queue_heap& h) { return h.queue() && !h.queue()->in_order(); }

// The most pending bytes that a heap lets gather behind one marker.
std::size_t gathering_limit(const miss& m) {
  const std::size_t limit = m.held.settings.pending_limit;
  return markers_are_barriers(m.own) ? std::min(limit, unlimited / 4) * 4 : limit;
}

// The most that a good fit leaves of its free block.
std::size_t loosest_fit(const miss& m) {
  const std::size_t with_room =
      std::max(m.heaps.peak_live() / tuning::loose_fit_share, m.held.units->allowance() / 2);
  return std::max(has_room(m) ? with_room : 0, longest_small_segment / 4);
}

// Whether the request would cut up a much larger block, which the next large request then lacks.
bool fits_only_loosely(const miss& m) {
  if (m.wanted_class == size_class::small) return false;
  std::size_t best = unlimited;
  for (queue_heap* h : {&m.heaps.common, &m.own}) {
    const std::lock_guard lock{*h};
    if (const block* hole = h->find(m.asked.span())) best = std::min(best, hole->size);
  }
  return best != unlimited && best - m.asked.span() > loosest_fit(m);
}

// Takes the better fit of this heap's and the common heap's. Of small blocks a heap takes more the
// more it has, so that a busy queue needs few loans and a quiet one hoards nothing.
address take_from_common(const miss& m) {
  const std::lock_guard lock{m.heaps};
  const std::lock_guard common_lock{m.heaps.common};
  const std::lock_guard own_lock{m.own};
  block* const hole = m.heaps.common.find(m.asked.span());
  block* const loose = m.own.find(m.asked.span());
  if (loose != nullptr && (hole == nullptr || loose->size <= hole->size)) {
    if (++m.own.fruitless_searches >= tuning::polls_per_percent) m.own.loosest_fit = unlimited;
    return m.own.allocate_in(*loose, m.asked);
  }
  if (hole == nullptr) return 0;
  m.own.fruitless_searches = 0;
  std::size_t size = hole->serves == size_class::small ? m.own.blocks().size(size_class::small) : 0;
  if (m.heaps.open_count() == 1) size = hole->size;
  const segment loan =
      m.heaps.common.surrender(*hole, {hole->start, std::clamp(size, m.asked.span(), hole->size)});
  m.heaps.assign(loan, &m.own);
  const address start = m.own.allocate_in(m.own.receive(loan, 0), m.asked);
  m.heaps.relist(m.own, loan.serves);
  return start;
}

// Threads that keep taking memory back from each other each need their own, while there is room.
bool may_borrow_from(const miss& m, const queue_heap& lender) {
  if (&lender == &m.own) return false;
  return lender.notes.thread.get() == std::this_thread::get_id() ||
         lender.notes.misses_after_lending < 4 ||
         m.held.units->reserved() > m.held.bounds.limit() / 4 * 3;
}

// A heap is listed by a free and unlisted by a visit, so visits cost constant time on average. A
// queue that is left out has its turn in a later miss.
std::vector<queue_heap*> next_lenders(const miss& m) {
  std::vector<queue_heap*> lenders;
  const std::lock_guard lock{m.heaps};
  for (std::size_t left = m.heaps.count_lenders(m.wanted_class);
       left != 0 && lenders.size() < tuning::lenders_at_a_time; --left) {
    queue_heap& lender = *m.heaps.pop_lender(m.wanted_class);
    if (may_borrow_from(m, lender)) {
      lenders.push_back(&lender);
    } else {
      const std::lock_guard lender_lock{lender};
      m.heaps.relist(lender, m.wanted_class);
    }
  }
  return lenders;
}

// Moves the blocks that are known to be idle. False if the lender has others left.
bool move_idle_to_common(const miss& m, queue_heap& lender) {
  cache::reclaim_known(lender);

  std::vector<block*> idle;
  const budget::transfer_guard moving{*m.held.bounds.device};
  const std::lock_guard lock{m.heaps};
  const std::lock_guard common_lock{m.heaps.common};
  const std::lock_guard lender_lock{lender};
  lender.blocks().free_blocks().for_each(m.wanted_class, granule, [&](block& b) {
    if (lender.has_passed(b.epoch)) idle.push_back(&b);
  });
  for (block* b : idle) {
    const segment memory = lender.surrender(*b, *b);
    m.heaps.assign(memory, &m.heaps.common);
    m.heaps.common.receive(memory, 0);
  }
  if (!idle.empty()) {
    lender.notes.has_lent = true;
    ++m.held.loans;
  }
  // Queues that take turns on one thread should place large blocks as one queue would.
  if (!idle.empty() && m.wanted_class == size_class::large &&
      lender.notes.thread.get() == std::this_thread::get_id()) {
    const std::lock_guard own_lock{m.own};
    m.own.loosest_fit = loosest_fit(m);
  }
  m.heaps.relist(lender, m.wanted_class);
  return lender.pending_bytes() == 0 && !lender.blocks().free_blocks().has_any(m.wanted_class);
}

// Moves other queues' finished blocks to the common heap, and notes which have more. It stops at
// the first few lenders among which one is busy, and asks each of their queues once.
void gather_idle_memory(miss& m) {
  for (std::size_t left = m.heaps.open_count(); m.busy_lenders.empty() && left != 0;) {
    const std::vector<queue_heap*> lenders = next_lenders(m);
    left = lenders.size() < tuning::lenders_at_a_time ? 0 : saturating_sub(left, lenders.size());
    const finally even_if_a_queue_fails{[&] {
      for (queue_heap* lender : lenders) {
        if (!move_idle_to_common(m, *lender)) m.busy_lenders.push_back(lender);
      }
    }};
    dependencies work;
    for (queue_heap* lender : lenders) work.add(cache::unfinished_work(*lender, m.wanted_class));
    m.held.queues.poll(work);
  }
}

// Waits for the older half of a heap's pending blocks, so that the device still has the later work
// to run. An ordered heap's queue does that on the device. False if they are too few to be a
// backlog.
bool shorten_backlog(const miss& m, queue_heap& h) {
  const std::size_t gathered = std::min(64 * m.asked.size(), gathering_limit(m));
  const std::size_t limit = std::max({m.held.settings.pending_limit, gathered, 2 * m.asked.size()});
  dependencies work;
  std::unique_lock lock{h};
  if (h.pending_bytes() <= limit) return false;
  const std::uint64_t last_batch = h.add_pending_work(work, h.pending_bytes() / 2);
  const bool on_device = h.ordered();
  lock.unlock();
  on_device ? m.held.queues.order_after(*h.queue(), work) : m.held.queues.wait(work);
  cache::reclaim_known(h, on_device ? last_batch : 0);
  return true;
}

}  // namespace

// One marker serves every free before it, so a heap lets its pending blocks gather while the pool
// may grow. Where memory must be idle, a marker on an in-order queue is cheaper than growth.
outcome reuse_own_pending(miss& m) {
  cache::reclaim_known(m.own);
  std::unique_lock lock{m.own};
  if (const address a = m.own.allocate(m.asked)) return a;
  const std::size_t pending = m.own.pending_blocks();
  const bool gathers = (m.own.ordered() || markers_are_barriers(m.own)) &&
                       pending < tuning::most_gathered_blocks &&
                       m.own.pending_bytes() < gathering_limit(m);
  lock.unlock();
  if (pending == 0 || (gathers && grows_without_asking(m))) return {};

  // The pool may not grow, but enough for many more such blocks may lie idle with other queues.
  const std::size_t unused = saturating_sub(m.held.units->reserved(), m.heaps.peak_live());
  const bool may_find_more = gathers && earned_slack(m) != 0 &&
                             pending < tuning::polls_per_percent &&
                             unused / tuning::polls_per_percent > m.asked.size();
  if (const address a = may_find_more ? borrow_idle_memory(m).block : 0) return a;
  m.pool.cached.reclaim(m.own);
  return take_from_own_heap(m);
}

// Any small block will do. A large one must fit well, so all idle ones are gathered first. A pool
// that has earned all its slack does that only to avoid a loose fit.
outcome borrow_idle_memory(miss& m) {
  m.busy_lenders.clear();
  const bool takes_any = m.wanted_class == size_class::small ||
                         (earned_slack(m) == tuning::most_slack && !fits_only_loosely(m));
  if (const address a = takes_any ? take_from_common(m) : 0) return a;
  m.pool.cached.reclaim(m.heaps.common);
  {
    const std::lock_guard lock{m.heaps};
    m.own.notes.thread.set(std::this_thread::get_id());
    m.own.notes.misses_after_lending += std::exchange(m.own.notes.has_lent, false) ? 1U : 0U;
  }
  if (!grows_without_asking(m)) gather_idle_memory(m);
  const bool others_may_fit_better = !m.busy_lenders.empty() && fits_only_loosely(m);
  if (const address a = others_may_fit_better ? follow_busy_lenders(m).block : 0) return a;
  return take_from_common(m);
}

// A host that outruns its device frees memory faster than it becomes reusable. Growing then would
// never stop.
outcome wait_for_backlog(miss& m) {
  if (shorten_backlog(m, m.own)) return outcome::start_again_if(true);
  return outcome::start_again_if(shorten_backlog(m, m.heaps.common));
}

// Queues that stay busy would each come to hold a peak of their own. So beyond the most slack this
// one waits, on the device, for what they have freed: for one run if that will do, or else for all.
outcome follow_busy_lenders(miss& m) {
  if (m.held.units->reserved() < bound_with(m, tuning::most_slack) || !m.own.ordered() ||
      m.own.queue()->is_recording())
    return {};
  std::erase_if(m.busy_lenders,
                [](queue_heap* h) { return cache::unfinished_work(*h).meet_a_recording(); });
  if (m.busy_lenders.empty()) return {};

  std::vector heaps = m.busy_lenders;
  heaps.insert(heaps.end(), {&m.heaps.common, &m.own});
  if (const address a = take_best_run(m, heaps, m.wanted_class, m.heaps.rules.tolerance.get()))
    return a;
  for (queue_heap* lender : m.busy_lenders) {
    take_over_unused(m, *lender);
    const std::lock_guard lock{m.own};
    if (block* hole = m.own.find(m.asked.span())) return m.own.allocate_in(*hole, m.asked);
  }
  return {};
}

// Without caching, that is all there is to do before growing.
outcome return_freed_blocks(miss& m) {
  if (wait_for_backlog(m).start_again) return outcome::start_again_if(true);
  m.pool.cached.release_surplus();
  return {};
}

}  // namespace cistern::core
