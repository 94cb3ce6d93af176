#include "pool/heap_set.hpp"

#include <mutex>

namespace cistern::core {

heap_set::heap_set(std::size_t small_below) : rules{.small_below = small_below} { common.watch(); }

queue_heap& heap_set::open(std::shared_ptr<timeline> queue, bool ordered) {
  assert(is_held());
  if (closed_.empty()) closed_.push_back(&heaps_.emplace_back(rules));
  queue_heap& h = *closed_.back();
  closed_.pop_back();
  open_count_.set(heaps_.size() - closed_.size());
  const std::lock_guard lock{h};
  h.bind(std::move(queue), ordered);
  h.notes.misses_after_lending = 0;
  h.loosest_fit = unlimited;
  h.searches_to_skip = 0;
  h.watch();
  return h;
}

heap_set::remains heap_set::close(queue_heap& h) {
  assert(is_held());
  const std::lock_guard common_lock{common};
  const std::lock_guard lock{h};
  closed_.push_back(&h);
  open_count_.set(heaps_.size() - closed_.size());
  h.blocks().for_each_segment([&](range memory) { assign(memory, &common); });
  set_ceiling(common, common.notes.ceiling.get() + h.live_bytes());
  set_ceiling(h, 0);
  return {common.inherit(h), h.bind(nullptr, false)};
}

std::vector<queue_heap*> heap_set::all() {
  assert(is_held());
  std::vector<queue_heap*> list{&common};
  for (queue_heap& h : heaps_) list.push_back(&h);
  return list;
}

void heap_set::assign(range memory, queue_heap* holder) {
  assert(is_held());
  const auto above = holders_.upper_bound(memory.end());
  auto below = std::prev(above);
  queue_heap* const beyond = below->second;
  while (below->first >= memory.start) holders_.erase(below--);
  if (below->second != holder) holders_.emplace_hint(above, memory.start, holder);
  if (beyond != holder) holders_.emplace_hint(above, memory.end(), beyond);
}

queue_heap* heap_set::holder_of(address where) {
  assert(is_held());
  queue_heap* const holder = std::prev(holders_.upper_bound(where))->second;
  guesses_[guess_index(where)].store(holder, std::memory_order_release);
  return holder;
}

void heap_set::read_notices() {
  if (rules.freed.load(std::memory_order_relaxed) == nullptr) return;
  for (queue_heap* next = rules.freed.exchange(nullptr); next != nullptr;) {
    queue_heap& h = *std::exchange(next, next->notes.next_freed);
    h.note_popped();
    list_below_ceiling(h);
    if (&h == &common) continue;
    for (const size_class c : {size_class::small, size_class::large}) list_lender(h, c);
  }
}

void heap_set::list_lender(queue_heap& h, size_class c) {
  const auto index = static_cast<std::size_t>(c);
  if (!std::exchange(h.notes.listed_as_lender[index], true)) lenders_[index].push_back(&h);
}

std::size_t heap_set::count_lenders(size_class c) {
  assert(is_held());
  read_notices();
  return lenders_[static_cast<std::size_t>(c)].size();
}

queue_heap* heap_set::pop_lender(size_class c) {
  assert(is_held());
  const auto index = static_cast<std::size_t>(c);
  if (lenders_[index].empty()) return nullptr;
  queue_heap* const h = lenders_[index].front();
  lenders_[index].pop_front();
  h->notes.listed_as_lender[index] = false;
  return h;
}

void heap_set::relist(queue_heap& h, size_class c) {
  assert(is_held() && h.is_held());
  if (h.pending_bytes() != 0 || h.blocks().free_blocks().has_any(c)) {
    list_lender(h, c);
  } else {
    h.watch();
  }
}

void heap_set::note_miss(queue_heap& h) {
  assert(is_held());
  h.notes.thread.set(std::this_thread::get_id());
  h.notes.last_miss = ++misses_;
  h.notes.misses_after_lending += std::exchange(h.notes.has_lent, false) ? 1U : 0U;
}

// A hit touches nothing shared, because each heap has a ceiling, and the ceilings add up to no
// more than the peak. A heap that passes its own takes what the others have left below theirs.
//
// Threads would fight over that. So once a second one allocates, ceilings only rise, and the peak
// is sampled whenever one does.
bool heap_set::raise_ceiling(queue_heap& h) {
  assert(is_held());
  if (first_thread_ == std::thread::id{}) first_thread_ = std::this_thread::get_id();
  several_threads_ = several_threads_ || first_thread_ != std::this_thread::get_id();
  const std::size_t peak = peak_.get();
  set_ceiling(h, std::max(h.notes.ceiling.get(), h.live_bytes()));

  if (several_threads_) {
    std::size_t live = common.live_bytes();
    for (const queue_heap& other : heaps_) live += other.live_bytes();
    return note_sample(live) > peak;
  }

  read_notices();
  while (ceilings_ > peak && !below_ceiling_.empty()) {
    lower_ceiling(*below_ceiling_.back());
    below_ceiling_.pop_back();
  }
  peak_.set(std::max(peak, ceilings_));
  if (const std::size_t share = saturating_sub(peak, ceilings_) / 2) {
    set_ceiling(h, h.notes.ceiling.get() + share);
    list_below_ceiling(h);
  }
  return ceilings_ > peak;
}

void heap_set::reset_peak() {
  assert(is_held());
  earlier_peak_.set(peak_live());
  below_ceiling_.clear();
  for (queue_heap* h : all()) lower_ceiling(*h);
  peak_.set(ceilings_);
}

void heap_set::list_below_ceiling(queue_heap& h) {
  if (!std::exchange(h.notes.listed_below_ceiling, true)) below_ceiling_.push_back(&h);
}

void heap_set::set_ceiling(queue_heap& h, std::size_t bytes) {
  ceilings_ += bytes - h.notes.ceiling.get();
  h.notes.ceiling.set(bytes);
}

void heap_set::lower_ceiling(queue_heap& h) {
  const std::lock_guard lock{h};
  set_ceiling(h, h.live_bytes());
  h.notes.listed_below_ceiling = false;
  h.watch();
}

}  // namespace cistern::core
