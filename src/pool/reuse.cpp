// The remedies for a miss that find memory within the pool while it has room to grow.
//
// Asking a queue how far it has come costs as much as hundreds of pool operations. So a pool grows
// to its target before it asks. Queues that stay busy may grow it further, by a share of its peak.
// Only beyond that does one wait for another.

#include "base/finally.hpp"
#include "pool/miss.hpp"
#include "pool/tuning.hpp"

namespace cistern::core {
namespace {

address take_from_own_heap(const miss& m) {
  const std::lock_guard lock{m.own};
  return m.own.allocate(m.asked);
}

bool grows_without_asking(const miss& m) {
  return m.held.units->reserved() + m.asked.size() <= m.held.units->target(m.heaps.peak_live());
}

// Queues that stay busy would each come to hold a peak of their own. The request itself does not
// count, so that two of them can always work on a block each.
bool has_used_up_slack(const miss& m) {
  const backing& units = *m.held.units;
  const std::size_t peak = m.heaps.peak_live();
  return units.reserved() > peak + peak / tuning::busy_slack_share + units.allowance();
}

bool can_follow(const miss& m) { return m.own.ordered() && !m.own.queue()->is_recording(); }

bool must_follow_lenders(const miss& m) {
  return !m.busy_lenders.empty() && can_follow(m) && has_used_up_slack(m);
}

// The most pending bytes that a heap lets gather behind one marker.
std::size_t gathering_limit(const miss& m) {
  const std::size_t limit = m.held.settings.pending_limit;
  const bool marks_by_barrier = m.own.queue() && !m.own.queue()->in_order();
  return marks_by_barrier ? std::min(limit, largest_request) * tuning::barrier_factor : limit;
}

// Whether the request would cut up a much larger block, which the next large request then lacks.
bool fits_only_loosely(const miss& m) {
  if (m.wanted_class == size_class::small) return false;
  std::size_t best = unlimited;
  for (queue_heap* h : {&m.heaps.common, &m.own}) {
    const std::lock_guard lock{*h};
    if (const block* hole = h->find(m.asked.span())) best = std::min(best, hole->size);
  }
  return best != unlimited && best - m.asked.span() > m.held.units->loosest_fit();
}

// Of small blocks a heap takes more the more it has, so that a busy queue needs few loans and a
// quiet one hoards nothing. Large blocks come in groups of one size, which then lie together.
range loan_from(const miss& m, const block& hole) {
  if (m.heaps.open_count() == 1) return hole;
  if (m.own.keeps_sizes_apart_in(hole)) return m.own.place(m.asked, hole);
  const std::size_t size = m.asked.span();
  const std::size_t wanted =
      hole.serves == size_class::small
          ? m.own.blocks().size(size_class::small)
          : size * std::min(tuning::blocks_per_loan, m.held.units->loosest_fit() / size);
  return {hole.start, std::clamp(wanted, size, hole.size)};
}

// Takes the better fit of this heap's and the common heap's.
address take_from_common(const miss& m) {
  const std::lock_guard lock{m.heaps};
  const std::lock_guard common_lock{m.heaps.common};
  const std::lock_guard own_lock{m.own};
  block* const hole = m.heaps.common.find(m.asked.span());
  block* const loose = m.own.find(m.asked.span());
  if (loose != nullptr && (hole == nullptr || loose->size <= hole->size)) {
    if (++m.own.fruitless_searches >= tuning::most_fruitless_searches)
      m.own.loosest_fit = unlimited;
    return m.own.allocate_in(*loose, m.asked);
  }
  if (hole == nullptr) return 0;
  m.own.fruitless_searches = 0;
  const segment loan = m.heaps.common.surrender(*hole, loan_from(m, *hole));
  m.heaps.assign(loan, &m.own);
  const address start = m.own.allocate_in(m.own.receive(loan, 0), m.asked);
  m.heaps.relist(m.own, loan.serves);
  return start;
}

// Threads that keep taking memory back from each other each need their own, while the pool
// can grow.
bool may_borrow_from(const miss& m, const queue_heap& lender) {
  if (&lender == &m.own) return false;
  return lender.notes.thread.get() == std::this_thread::get_id() ||
         lender.notes.misses_after_lending < tuning::most_misses_after_lending;
}

// A heap is listed by a free and unlisted by a visit, so visits cost constant time on average. A
// queue that is left out has its turn in a later miss. Those that were active longest ago come
// first, since their work will end first.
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
  std::ranges::sort(lenders, {}, [](const queue_heap* h) { return h->notes.last_miss; });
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
  for (block* b : idle) m.heaps.common.receive(lender.surrender(*b, *b), 0);
  if (!idle.empty()) lender.notes.has_lent = true;
  // Queues that take turns on one thread should place large blocks as one queue would.
  if (!idle.empty() && m.wanted_class == size_class::large &&
      lender.notes.thread.get() == std::this_thread::get_id()) {
    const std::lock_guard own_lock{m.own};
    m.own.loosest_fit = m.held.units->loosest_fit();
  }
  m.heaps.relist(lender, m.wanted_class);
  return lender.pending_bytes() == 0 && !lender.blocks().free_blocks().has_any(m.wanted_class);
}

// Moves other queues' finished blocks to the common heap, and notes which have more. It stops at
// the first few lenders among which one is busy, and asks each of their queues once.
void gather_idle_memory(miss& m) {
  do {
    const std::vector<queue_heap*> lenders = next_lenders(m);
    m.lenders_asked += lenders.size();
    m.has_more_lenders =
        lenders.size() == tuning::lenders_at_a_time && m.lenders_asked < m.heaps.open_count();
    const finally even_if_a_queue_fails{[&] {
      for (queue_heap* lender : lenders) {
        if (!move_idle_to_common(m, *lender)) m.busy_lenders.push_back(lender);
      }
    }};
    dependencies work;
    for (queue_heap* lender : lenders) work.add(cache::unfinished_work(*lender, m.wanted_class));
    m.held.queues.poll(work);
  } while (m.busy_lenders.empty() && m.has_more_lenders);
  const std::lock_guard lock{m.own};
  m.own.searches_to_skip = m.busy_lenders.empty() ? 0 : tuning::most_fruitless_searches;
}

// Frees the pending blocks of this heap or the common one, up to `last_batch`, behind their `work`.
// An ordered heap's queue waits for that on the device.
void reclaim_behind(const miss& m, queue_heap& h, const dependencies& work,
                    std::uint64_t last_batch) {
  const bool on_device = h.ordered();
  on_device ? m.held.queues.order_after(*h.queue(), work) : m.held.queues.wait(work);
  cache::reclaim_known(h, on_device ? last_batch : 0);
}

// Waits for the older half of a heap's pending blocks, so that the device still has the later work
// to run. False if they are too few to be a backlog.
bool shorten_backlog(const miss& m, queue_heap& h) {
  const std::size_t limit = std::max(gathering_limit(m), 2 * m.asked.size());
  dependencies work;
  std::unique_lock lock{h};
  if (h.pending_bytes() <= limit) return false;
  const std::uint64_t last_batch = h.add_pending_work(work, h.pending_bytes() / 2);
  lock.unlock();
  reclaim_behind(m, h, work, last_batch);
  return true;
}

}  // namespace

// One marker serves every free before it, so a heap lets its pending blocks gather while the pool
// may grow, or has grown already and the memory lies idle elsewhere.
outcome reuse_own_pending(miss& m) {
  cache::reclaim_known(m.own);
  std::unique_lock lock{m.own};
  if (const address a = m.own.allocate(m.asked)) return a;
  if (m.own.pending_blocks() == 0) return {};
  const std::size_t pending = m.own.pending_bytes();
  const bool gathers =
      m.own.pending_blocks() < tuning::most_gathered_blocks && pending < gathering_limit(m);
  lock.unlock();
  if (gathers && grows_without_asking(m)) return {};
  const bool is_little = gathers && pending < m.held.units->allowance();
  if (const address a = is_little ? borrow_at_hand(m).block : 0) return a;
  m.pool.cached.reclaim(m.own);
  return take_from_own_heap(m);
}

outcome borrow_at_hand(miss& m) { return fits_only_loosely(m) ? 0 : take_from_common(m); }

// Lenders that were busy a moment ago are likely to be so still, and each costs calls to ask. So
// for a while, a heap with pending blocks of its own grows the pool, or else waits for those.
outcome do_without_lenders(miss& m) {
  std::unique_lock lock{m.own};
  if (m.own.searches_to_skip == 0 || m.own.pending_bytes() < m.asked.size()) return {};
  --m.own.searches_to_skip;
  dependencies work;
  const std::uint64_t last_batch = m.own.add_pending_work(work);
  lock.unlock();
  if (!can_follow(m) || work.meet_a_recording()) return {};
  if (!has_used_up_slack(m)) return grow(m);
  reclaim_behind(m, m.own, work, last_batch);
  return take_from_own_heap(m);
}

// Rather than take a loose fit, it first gathers all idle memory.
outcome borrow_idle_memory(miss& m) {
  m.busy_lenders.clear();
  m.pool.cached.reclaim(m.heaps.common);
  {
    const std::lock_guard lock{m.heaps};
    m.heaps.note_miss(m.own);
  }
  if (!grows_without_asking(m)) gather_idle_memory(m);
  std::erase_if(m.busy_lenders,
                [](queue_heap* h) { return cache::unfinished_work(*h).meet_a_recording(); });
  // A slab that is cut up cannot be joined again, so a busy queue's better fit is worth a wait.
  const bool looks_further =
      !m.held.settings.virtual_backing && must_follow_lenders(m) && fits_only_loosely(m);
  return looks_further ? 0 : take_from_common(m);
}

// A host that outruns its device frees memory faster than it becomes reusable. Growing then would
// never stop.
outcome wait_for_backlog(miss& m) {
  if (shorten_backlog(m, m.own)) return outcome::start_again_if(true);
  return outcome::start_again_if(shorten_backlog(m, m.heaps.common));
}

// Makes this queue wait, on the device, for what others have freed: for as few of them as give it
// one good fit, or else for all that they have. Then it turns to the next few.
outcome follow_busy_lenders(miss& m) {
  if (!must_follow_lenders(m)) return {};
  std::vector heaps{&m.heaps.common, &m.own};
  for (queue_heap* lender : m.busy_lenders) {
    heaps.push_back(lender);
    const std::size_t tolerance = lender == m.busy_lenders.back() ? m.heaps.rules.tolerance.get()
                                                                  : m.held.units->loosest_fit();
    if (const address a = take_best_run(m, heaps, m.wanted_class, tolerance)) return a;
  }
  for (queue_heap* lender : m.busy_lenders) {
    take_over_unused(m, *lender);
    const std::lock_guard lock{m.own};
    if (block* hole = m.own.find(m.asked.span())) return m.own.allocate_in(*hole, m.asked);
  }
  return outcome::start_again_if(m.has_more_lenders);
}

// Without caching, that is all there is to do before growing.
outcome return_freed_blocks(miss& m) {
  if (wait_for_backlog(m).start_again) return outcome::start_again_if(true);
  m.pool.cached.release_surplus();
  return {};
}

}  // namespace cistern::core
