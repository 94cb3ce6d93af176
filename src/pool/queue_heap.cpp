#include "pool/queue_heap.hpp"

#include <stdexcept>

namespace cistern::core {

std::shared_ptr<timeline> queue_heap::bind(std::shared_ptr<timeline> queue, bool ordered) {
  assert(heap_.size() == 0 && (!ordered || queue->in_order()));
  ordered_ = ordered;
  return std::exchange(queue_, std::move(queue));
}

// A block that was freed aligned fits again exactly, so try the tightest fit before a roomy one.
address queue_heap::allocate_aligned(request r) {
  for (const std::size_t size : {r.size(), r.span()}) {
    block* const hole = find(size);
    if (hole != nullptr && r.fits(*hole)) return allocate_in(*hole, r);
  }
  return 0;
}

address queue_heap::allocate_in(block& hole, request r) {
  assert(is_held());
  assert(hole.is_free() && r.fits(hole));
  prepare();
  return hand_out(heap_.carve(hole, place(r, hole)), r);
}

block* queue_heap::live_around(address where) {
  block* b = live_at(where);
  if (b == nullptr) b = heap_.containing(where);
  return b != nullptr && b->is_live() && where - b->start < b->requested() ? b : nullptr;
}

dependencies queue_heap::previous_life(const block& b) const {
  dependencies work;
  work.add(queue_, b.epoch);
  if (b.has_record) work.add(records_.at(&b).ready);
  return work;
}

dependencies queue_heap::work_of_users(const block& b) const {
  return b.has_record ? records_.at(&b).work() : dependencies{};
}

block_record queue_heap::deallocate(block& b, epoch own, const dependencies& others) {
  assert(is_held());
  block_record spent;
  if (b.has_record) spent = std::move(records_.extract(&b).mapped());
  take_back(live_blocks_.locate(b.start));
  b.epoch = own;
  free_or_defer(b, others);
  return spent;
}

// Epochs change only with markers, so most such frees join the batch before them.
void queue_heap::deallocate_on(block& b, const std::shared_ptr<timeline>& other) {
  assert(is_held());
  assert(!b.has_record);
  if (other == queue_) return static_cast<void>(deallocate(b.start));
  const epoch due = other->now();
  if (batches_.empty() || !batches_.back().others.is_just(*other, due)) {
    batches_.push_back({.others = {}, .number = ++batches_made_});
    batches_.back().others.add(other, due);
  }
  take_back(live_blocks_.locate(b.start));
  b.epoch = now();
  add_to_last_batch(b);
}

bool queue_heap::resize(block& b, std::size_t bytes, const dependencies& others) {
  assert(is_held());
  prepare();
  const std::size_t size = round_up(bytes, granule);
  const std::size_t before = b.requested();
  if (size > b.size) {
    // Further users were ordered after the block's previous life, but not after the neighbour's.
    if (b.has_record || !heap_.extend(b, size - b.size)) return false;
  } else if (size < b.size) {
    block& tail = heap_.split_back(b, b.size - size);
    tail.epoch = now();
    free_or_defer(tail, others);
  }
  b.padding = static_cast<std::uint8_t>(size - bytes);
  live_.set(live_.get() - before + bytes);
  give_notice();
  return true;
}

void queue_heap::push_on_stack() {
  notice_.set(notice::given);
  notes.next_freed = rules_.freed.load(std::memory_order_relaxed);
  while (!rules_.freed.compare_exchange_weak(notes.next_freed, this)) {
  }
}

void queue_heap::free_or_defer(block& b, const dependencies& others) {
  if (others.empty() && (ordered_ || has_passed(b.epoch))) {
    heap_.free(b);
    return;
  }
  if (batches_.empty() || batches_.back().others != others)
    batches_.push_back({.others = others, .number = ++batches_made_});
  add_to_last_batch(b);
}

void queue_heap::add_to_last_batch(block& b) {
  pending_batch& batch = batches_.back();
  batch.latest = std::max(batch.latest, b.epoch);
  batch.bytes += b.size;
  make_pending(batch.blocks, b);
}

epoch queue_heap::latest_pending_epoch() const {
  epoch latest = 0;
  for (const pending_batch& batch : batches_) latest = std::max(latest, batch.latest);
  return latest;
}

std::uint64_t queue_heap::add_pending_work(dependencies& to, std::size_t bytes) const {
  if (!own_pending_.empty()) to.add(queue_, own_pending_.back().epoch);
  std::uint64_t last = 0;
  for (auto batch = batches_.begin(); batch != batches_.end() && bytes != 0; ++batch) {
    to.add(batch->others);
    if (!ordered_) to.add(queue_, batch->latest);
    bytes = saturating_sub(bytes, batch->bytes);
    last = batch->number;
  }
  return last;
}

batch_list queue_heap::reclaim(std::uint64_t followed) {
  assert(is_held());
  assert(followed == 0 || ordered_);
  while (!own_pending_.empty() && has_passed(own_pending_.front().epoch))
    heap_.free(pop(own_pending_));

  batch_list spent;
  for (auto next = batches_.begin(); next != batches_.end();) {
    const auto batch = next++;
    const bool finished = batch->others.met();
    if (!finished && batch->number > followed) continue;
    if (!ordered_ && !has_passed(batch->latest)) continue;
    while (!batch->blocks.empty()) {
      block& b = pop(batch->blocks);
      if (!finished) b.epoch = now();
      heap_.free(b);
    }
    spent.splice(spent.end(), batches_, batch);
  }
  return spent;
}

block& queue_heap::receive(segment memory, epoch busy_until) {
  assert(is_held());
  assert(ordered_ || has_passed(busy_until));
  heap_.prepare();
  block& b = heap_.add(memory);
  b.epoch = busy_until;
  return heap_.free(b);
}

address queue_heap::allocate_exactly(segment memory, epoch busy_until, request r) {
  assert(ordered_ || has_passed(busy_until));
  prepare();
  block& b = heap_.add(memory);
  b.epoch = busy_until;
  return hand_out(b, r);
}

void queue_heap::receive_pending(segment memory, const dependencies& others) {
  assert(is_held());
  heap_.prepare();
  free_or_defer(heap_.add(memory), others);
}

segment queue_heap::surrender(block& hole, range part) {
  assert(is_held());
  assert(hole.is_free());
  heap_.prepare();
  return heap_.remove(heap_.carve(hole, part));
}

queue_heap::surrendered queue_heap::surrender_pending() {
  assert(is_held());
  surrendered result;
  result.memory.reserve(pending_blocks_);
  const auto take_all = [&](block_fifo& list) {
    while (!list.empty()) {
      result.work.add(queue_, list.front().epoch);
      heap_.prepare();
      result.memory.push_back(heap_.remove(pop(list)));
    }
  };
  take_all(own_pending_);
  for (pending_batch& batch : batches_) {
    result.work.add(batch.others);
    take_all(batch.blocks);
  }
  result.batches.swap(batches_);
  return result;
}

batch_list queue_heap::inherit(queue_heap& from) {
  const auto take = [&](block& old) {
    from.heap_.prepare();
    return from.heap_.remove(old.is_free() ? from.heap_.carve(old, old) : old);
  };
  const auto take_unused = [&](block& old, dependencies work) {
    work.add(from.queue_, old.epoch);
    receive_pending(take(old), work);
  };
  while (!from.own_pending_.empty()) take_unused(from.pop(from.own_pending_), {});
  for (pending_batch& batch : from.batches_) {
    while (!batch.blocks.empty()) take_unused(from.pop(batch.blocks), batch.others);
  }

  std::vector<block*> rest;
  from.heap_.for_each([&](block& b) { rest.push_back(&b); });
  for (block* old : rest) {
    if (old->is_free()) {
      take_unused(*old, {});
      continue;
    }
    block_record record = old->has_record ? from.record_of(*old) : block_record{};
    record.ready = from.previous_life(*old);
    if (from.queue_) record.add_user(from.queue_);
    const request same{old->requested(), static_cast<std::uint8_t>(old->alignment_log2), old->tag};
    from.take_back(from.live_blocks_.locate(old->start));
    prepare();
    block& b = heap_.add(take(*old));
    hand_out(b, same);
    --allocations_;
    record_of(b) = std::move(record);
  }
  allocations_ += std::exchange(from.allocations_, 0);

  // A dependency that has passed is in no new record, and may be the last handle to its queue.
  batch_list spent = std::exchange(from.batches_, {});
  for (auto& [old, record] : std::exchange(from.records_, {}))
    spent.push_back({.others = std::move(record.ready)});
  return spent;
}

void queue_heap::validate() const {
  heap_.validate();
  std::size_t live = 0;
  std::size_t live_count = 0;
  std::size_t taken = 0;
  bool idle = true;
  heap_.for_each([&](const block& b) {
    live += b.is_live() ? b.requested() : 0;
    live_count += b.is_live() ? 1U : 0U;
    taken += b.state == block::status::taken ? b.size : 0;
    idle = idle && (!b.is_free() || has_passed(b.epoch));
  });
  if (live != live_.get() || live_count != live_blocks_.size() || taken != pending_bytes_)
    throw std::logic_error{"a heap's counters disagree with its blocks"};
  if (!ordered_ && !idle) throw std::logic_error{"an unordered heap holds a busy free block"};
}

}  // namespace cistern::core
