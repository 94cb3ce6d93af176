// The order of remedies on a miss, and those that find memory within the pool.

#include "pool/miss.hpp"

#include <algorithm>
#include <thread>

namespace cistern::core {
namespace {

// Asking a queue how far it has come costs as much as hundreds of pool operations. After so many
// questions of one kind, the pool grows a little in order to ask less often.
constexpr unsigned free_questions = 16;

// A queue that is still busy stays listed, and has its turn in a later miss.
constexpr unsigned most_busy_lenders = 8;

// What a closed heap leaves pending keeps its queue alive, and a queue is tens of kilobytes.
constexpr unsigned most_closed_heaps = 16;

}  // namespace

address pool::allocate_on_miss(queue_heap& h, request r) {
  if (r.bytes > limit()) return 0;
  constexpr int patience = 64;
  for (int round = 0; round < patience; ++round) {
    const std::uint64_t movements = limits_.device->movements();
    if (const address start = miss{*this, h, r}.search()) {
      note_live_bytes(h);
      return start;
    }
    if (!limits_.device->has_moved_since(movements)) break;
  }
  return 0;
}

address pool::miss::search() {
  if (pool_.closed_heaps_ >= most_closed_heaps) {
    pool_.closed_heaps_ = 0;
    pool_.reclaim(heaps_.common);
  }
  if (!pool_.settings_.caching) return without_caching();
  if (const address a = from_own_pending()) return a;
  // Any small block will do, but a large one must fit well, so all idle ones are gathered first.
  if (const address a = class_ == size_class::small ? from_common() : 0) return a;
  gather_idle_memory();
  if (const address a = from_common()) return a;
  if (const address a = from_backlog()) return a;
  if (const address a = by_growing()) return a;
  return under_pressure();
}

address pool::miss::at_hand() {
  const std::lock_guard lock{own_};
  return own_.allocate(request_);
}

// One marker serves every free before it, so a heap that keeps needing them lets its pending blocks
// gather first. Where memory must be idle, a marker on an in-order queue is cheaper than growth.
address pool::miss::from_own_pending() {
  reclaim_known(own_);
  bool wants_more = false;
  {
    const std::lock_guard lock{own_};
    if (const address a = own_.allocate(request_)) return a;
    if (own_.pending_blocks() == 0) return 0;
    const bool gathers = (own_.ordered() || (own_.queue() && !own_.queue()->in_order())) &&
                         own_.notes.polls >= free_questions && own_.pending_blocks() < 8192;
    const std::size_t enough = std::min(std::max(64 * request_.size(), 8 * MiB), gathering_limit());
    wants_more = gathers && own_.pending_bytes() < enough;
    if (gathers && is_within_allowance(own_.pending_bytes())) return 0;
    if (wants_more && may_grow_by(enough)) return 0;
    own_.notes.polls += own_.notes.polls < free_questions ? 1U : 0U;
  }
  if (wants_more) {  // the pool may not grow, but what it holds may lie idle with other queues
    gather_idle_memory();
    if (const address a = from_common()) return a;
  }
  pool_.reclaim(own_);
  return at_hand();
}

// Whether the pool is within `slack` bytes, and a small share, of its peak, with room to spare.
bool pool::miss::may_grow_by(std::size_t slack) const {
  const std::size_t peak = heaps_.peak_live();
  const std::size_t grown = pool_.backing_->reserved() + request_.size();
  return grown <= peak + peak / 64 + slack && grown <= pool_.limit() / 2;
}

// A little memory for small blocks is cheaper than a marker, whatever else the pool holds. The
// queues share a fixed sum of it, and none gets less than is worth having.
bool pool::miss::is_within_allowance(std::size_t held) const {
  const std::size_t allowance = std::max(4 * MiB / heaps_.open_count(), 32 * KiB);
  return class_ == size_class::small && held + request_.size() <= allowance &&
         pool_.backing_->reserved() + allowance <= pool_.limit() / 2;
}

// Takes the better fit of this heap's and the common heap's. Of small blocks a heap takes more the
// more it has, so that a busy queue needs few loans and a quiet one hoards nothing.
address pool::miss::from_common() {
  const std::lock_guard lock{heaps_};
  const std::lock_guard common_lock{heaps_.common};
  const std::lock_guard own_lock{own_};
  block* const hole = heaps_.common.find(request_.span());
  block* const loose = own_.find(request_.span());
  if (loose != nullptr && (hole == nullptr || loose->size <= hole->size)) {
    if (++own_.fruitless_searches >= free_questions) own_.loosest_fit = unlimited;
    return own_.allocate_in(*loose, request_);
  }
  if (hole == nullptr) return 0;

  own_.fruitless_searches = 0;
  std::size_t size = hole->serves == size_class::small ? own_.blocks().size(size_class::small) : 0;
  if (heaps_.open_count() == 1) size = hole->size;
  const segment loan =
      heaps_.common.surrender(*hole, {hole->start, std::clamp(size, request_.span(), hole->size)});
  heaps_.assign(loan, &own_);
  const address start = own_.allocate_in(own_.receive(loan, 0), request_);
  heaps_.relist(own_, loan.serves);
  return start;
}

// Moves other queues' finished blocks to the common heap. A heap is listed by a free and unlisted
// by a visit, so visits cost constant time on average.
void pool::miss::gather_idle_memory() {
  pool_.reclaim(heaps_.common);

  std::unique_lock lock{heaps_};
  own_.notes.thread.set(std::this_thread::get_id());
  own_.notes.misses_after_lending += std::exchange(own_.notes.has_lent, false) ? 1U : 0U;
  if (pool_.loans_ >= free_questions) {
    const std::lock_guard own_lock{own_};
    if (is_within_allowance(own_.blocks().size(class_)) ||
        may_grow_by(std::min(8 * request_.size(), 32 * MiB)))
      return;
  }

  unsigned busy = 0;
  for (std::size_t left = heaps_.count_lenders(class_); left != 0 && busy < most_busy_lenders;
       --left) {
    queue_heap* const lender = heaps_.pop_lender(class_);
    if (lender == nullptr) break;
    if (lends(*lender)) {
      lock.unlock();
      busy += move_idle_to_common(*lender) ? 0U : 1U;
      lock.lock();
    } else {
      const std::lock_guard lender_lock{*lender};
      heaps_.relist(*lender, class_);
    }
  }
}

// Threads that keep taking memory back from each other each need their own, while there is room.
bool pool::miss::lends(const queue_heap& lender) const {
  if (&lender == &own_) return false;
  return lender.notes.thread.get() == std::this_thread::get_id() ||
         lender.notes.misses_after_lending < 4 ||
         pool_.backing_->reserved() > pool_.limit() / 4 * 3;
}

// False if some of the lender's unused memory is still busy.
bool pool::miss::move_idle_to_common(queue_heap& lender) {
  const dependencies work = unfinished_work(lender, class_);
  const auto relist = [&] { heaps_.relist(lender, class_); };
  try {
    pool_.poll(work);
  } catch (...) {
    const std::lock_guard lock{heaps_};
    const std::lock_guard lender_lock{lender};
    relist();
    throw;
  }
  reclaim_known(lender);

  std::vector<block*> idle;
  budget::transit passage{*pool_.limits_.device};
  const std::lock_guard lock{heaps_};
  const std::lock_guard common_lock{heaps_.common};
  const std::lock_guard lender_lock{lender};
  lender.blocks().free_blocks().for_each(class_, granule, [&](block& b) {
    if (lender.has_passed(b.epoch)) idle.push_back(&b);
  });
  for (block* b : idle) {
    const segment memory = lender.surrender(*b, *b);
    heaps_.assign(memory, &heaps_.common);
    heaps_.common.receive(memory, 0);
  }
  if (!idle.empty()) {
    lender.notes.has_lent = true;
    ++pool_.loans_;
  }
  // Queues that take turns on one thread should place large blocks as one queue would.
  if (!idle.empty() && class_ == size_class::large &&
      lender.notes.thread.get() == std::this_thread::get_id()) {
    const std::lock_guard own_lock{own_};
    own_.loosest_fit = std::max(pool_.backing_->reserved() / 64, longest_small_segment / 4);
  }
  relist();
  return work.met();
}

// A marker on an out-of-order queue is a barrier, which costs as much as several launches.
std::size_t pool::miss::gathering_limit() const {
  const std::size_t limit = pool_.settings_.pending_limit;
  const bool barriers = own_.queue() && !own_.queue()->in_order();
  return barriers ? std::min(limit, unlimited / 4) * 4 : limit;
}

std::size_t pool::miss::pending_limit() const {
  const std::size_t gathered = std::min(64 * request_.size(), gathering_limit());
  return std::max({pool_.settings_.pending_limit, gathered, 2 * request_.size()});
}

// A host that outruns its device frees memory faster than it becomes reusable. Growing then would
// never stop.
address pool::miss::from_backlog() {
  while (wait_for_backlog(own_)) {
    if (const address a = at_hand()) return a;
  }
  while (wait_for_backlog(heaps_.common)) {
    if (const address a = from_common()) return a;
  }
  return 0;
}

// Waits for the older half, so that the device still has the later work to run. An ordered heap's
// queue does that on the device. False if there is no backlog.
bool pool::miss::wait_for_backlog(queue_heap& h) {
  dependencies work;
  std::unique_lock lock{h};
  if (h.pending_bytes() <= pending_limit()) return false;
  const std::uint64_t last_batch = h.add_pending_work(work, h.pending_bytes() / 2);
  const bool on_device = h.ordered();
  lock.unlock();
  on_device ? pool_.order_after(*h.queue(), work) : pool_.wait(work);
  reclaim_known(h, on_device ? last_batch : 0);
  return true;
}

address pool::miss::without_caching() {
  while (wait_for_backlog(own_) || wait_for_backlog(heaps_.common)) {
  }
  pool_.release_surplus();
  if (const address a = by_growing()) return a;
  if (const address a = by_releasing()) return a;
  return by_trimming_others();
}

}  // namespace cistern::core
