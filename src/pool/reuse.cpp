// The remedies for a miss that find finished blocks within the pool. Only a backlog is waited for.
#include "pool/miss.hpp"

namespace cistern::core {
namespace {

// Asking a queue how far it has come costs as much as hundreds of pool operations. After so many
// polls, loans or fruitless searches, the pool grows a little in order to poll less often.
constexpr unsigned polls_before_growing = 16;
// A queue that is still busy stays listed, and has its turn in a later miss.
constexpr unsigned most_busy_lenders = 8;

address take_from_own_heap(const miss& m) {
  const std::lock_guard lock{m.own};
  return m.own.allocate(m.asked);
}

// Whether the pool is within `slack` bytes, and a small share, of its peak, with room to spare.
bool may_grow_by(const miss& m, std::size_t slack) {
  const std::size_t peak = m.heaps.peak_live();
  const std::size_t grown = m.held.units->reserved() + m.asked.size();
  return grown <= peak + peak / 64 + slack && grown <= m.held.bounds.limit() / 2;
}

// A little memory for small blocks is cheaper than a marker, whatever else the pool holds. The
// queues share a fixed sum of it, and none gets less than is worth having.
bool is_within_allowance(const miss& m, std::size_t bytes) {
  const std::size_t allowance = std::max(4 * MiB / m.heaps.open_count(), 32 * KiB);
  return m.wanted_class == size_class::small && bytes + m.asked.size() <= allowance &&
         m.held.units->reserved() + allowance <= m.held.bounds.limit() / 2;
}

// A marker on an out-of-order queue is a barrier, which costs as much as several launches.
bool markers_are_barriers(const queue_heap& h) { return h.queue() && !h.queue()->in_order(); }

// The most pending bytes that a heap lets gather behind one marker.
std::size_t gathering_limit(const miss& m) {
  const std::size_t limit = m.held.settings.pending_limit;
  return markers_are_barriers(m.own) ? std::min(limit, unlimited / 4) * 4 : limit;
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
    if (++m.own.fruitless_searches >= polls_before_growing) m.own.loosest_fit = unlimited;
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

// False if some of the lender's unused memory is still busy.
bool move_idle_to_common(const miss& m, queue_heap& lender) {
  const dependencies work = cache::unfinished_work(lender, m.wanted_class);
  try {
    m.held.queues.poll(work);
  } catch (...) {
    const std::lock_guard lock{m.heaps};
    const std::lock_guard lender_lock{lender};
    m.heaps.relist(lender, m.wanted_class);
    throw;
  }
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
    m.own.loosest_fit = std::max(m.held.units->reserved() / 64, longest_small_segment / 4);
  }
  m.heaps.relist(lender, m.wanted_class);
  return work.met();
}

// Moves other queues' finished blocks to the common heap. A heap is listed by a free and unlisted
// by a visit, so visits cost constant time on average.
void gather_idle_memory(const miss& m) {
  m.pool.cached.reclaim(m.heaps.common);
  std::unique_lock lock{m.heaps};
  m.own.notes.thread.set(std::this_thread::get_id());
  m.own.notes.misses_after_lending += std::exchange(m.own.notes.has_lent, false) ? 1U : 0U;
  if (m.held.loans >= polls_before_growing) {
    const std::lock_guard own_lock{m.own};
    if (is_within_allowance(m, m.own.blocks().size(m.wanted_class)) ||
        may_grow_by(m, std::min(8 * m.asked.size(), 32 * MiB)))
      return;
  }
  unsigned busy = 0;
  for (std::size_t left = m.heaps.count_lenders(m.wanted_class);
       left != 0 && busy < most_busy_lenders; --left) {
    queue_heap* const lender = m.heaps.pop_lender(m.wanted_class);
    if (lender == nullptr) break;
    if (may_borrow_from(m, *lender)) {
      lock.unlock();
      busy += move_idle_to_common(m, *lender) ? 0U : 1U;
      lock.lock();
    } else {
      const std::lock_guard lender_lock{*lender};
      m.heaps.relist(*lender, m.wanted_class);
    }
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

// One marker serves every free before it, so a heap that keeps needing them lets its pending blocks
// gather first. Where memory must be idle, a marker on an in-order queue is cheaper than growth.
outcome reuse_own_pending(miss& m) {
  cache::reclaim_known(m.own);
  bool wants_more = false;
  {
    const std::lock_guard lock{m.own};
    if (const address a = m.own.allocate(m.asked)) return a;
    if (m.own.pending_blocks() == 0) return {};
    const bool gathers = (m.own.ordered() || markers_are_barriers(m.own)) &&
                         m.own.notes.polls >= polls_before_growing && m.own.pending_blocks() < 8192;
    const std::size_t enough = std::min(std::max(64 * m.asked.size(), 8 * MiB), gathering_limit(m));
    wants_more = gathers && m.own.pending_bytes() < enough;
    if (gathers && is_within_allowance(m, m.own.pending_bytes())) return {};
    if (wants_more && may_grow_by(m, enough)) return {};
    m.own.notes.polls += m.own.notes.polls < polls_before_growing ? 1U : 0U;
  }
  if (wants_more) {  // the pool may not grow, but what it holds may lie idle with other queues
    gather_idle_memory(m);
    if (const address a = take_from_common(m)) return a;
  }
  m.pool.cached.reclaim(m.own);
  return take_from_own_heap(m);
}

// Any small block will do, but a large one must fit well, so all idle ones are gathered first.
outcome borrow_idle_memory(miss& m) {
  if (const address a = m.wanted_class == size_class::small ? take_from_common(m) : 0) return a;
  gather_idle_memory(m);
  return take_from_common(m);
}

// A host that outruns its device frees memory faster than it becomes reusable. Growing then would
// never stop.
outcome wait_for_backlog(miss& m) {
  if (shorten_backlog(m, m.own)) return outcome::start_again_if(true);
  return outcome::start_again_if(shorten_backlog(m, m.heaps.common));
}

// Without caching, that is all there is to do before growing.
outcome return_freed_blocks(miss& m) {
  if (wait_for_backlog(m).start_again) return outcome::start_again_if(true);
  m.pool.cached.release_surplus();
  return {};
}

}  // namespace cistern::core
