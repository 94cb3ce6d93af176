#include "pool/suballocator.hpp"

#include "base/text.hpp"
#include "pool/miss.hpp"

namespace cistern::core {

suballocator::suballocator(std::shared_ptr<memory_source> source, const pool_settings& settings)
    : held{std::move(source), settings},
      largest_block{settings.virtual_backing
                        ? std::min(held.source->largest_block(), largest_request)
                        : largest_request} {}

// The backing releases everything after this, so every queue must be done with it. One that fails
// is no reason to stop waiting for the others.
suballocator::~suballocator() { all_work().wait_despite_failures(); }

queue_heap& suballocator::open_heap(std::shared_ptr<timeline> queue, bool queue_order) {
  const bool ordered = queue_order && queue && queue->in_order() && held.settings.caching;
  const std::lock_guard lock{held.heaps};
  return held.heaps.open(std::move(queue), ordered);
}

void suballocator::close_heap(queue_heap& h) {
  heap_set::remains remains;  // destroyed after the lock is released
  const std::lock_guard lock{held.heaps};
  remains = held.heaps.close(h);
  ++closed_heaps_;
}

address suballocator::allocate_on_miss(queue_heap& h, request r, relief* help) {
  // What a closed heap leaves pending keeps its queue alive, and a queue is tens of kilobytes.
  constexpr unsigned most_closed_heaps = 16;
  if (closed_heaps_ >= most_closed_heaps) {
    closed_heaps_ = 0;
    cached.reclaim(held.heaps.common);
  }
  const address start = serve(miss{*this, h, r, help});
  if (start != 0) held.note_live_bytes(h);
  return start;
}

dependencies suballocator::all_work() {
  dependencies work;
  for (queue_heap* h : held.all_heaps()) work.add(cache::unfinished_work(*h));
  live.for_each([&](const queue_heap& home, const block& b) {
    work.add(home.queue(), home.now());
    work.add(home.work_of_users(b));
  });
  return work;
}

statistics suballocator::stats() {
  statistics result;
  const std::lock_guard lock{held.heaps};
  for (queue_heap* h : held.heaps.all()) {
    const std::lock_guard heap_lock{*h};
    result.live_bytes += h->live_bytes();
    result.live_blocks += h->live_blocks();
    result.pending_bytes += h->pending_bytes();
    result.allocations += h->allocations();
    result.largest_free_bytes =
        std::max(result.largest_free_bytes, h->blocks().free_blocks().largest());
  }
  result.peak_live_bytes = held.heaps.note_sample(result.live_bytes);
  result.queue_calls = held.queues.total();
  held.units->report(result);
  return result;
}

std::string suballocator::explain_shortage(request r, const statistics& s) {
  const limits& bounds = held.bounds;
  const std::size_t unused = saturating_sub(s.reserved_bytes, s.live_bytes);
  std::string message = fmt::format(
      "out of memory: asked for {} of {}; {} live in {} block{}, {} cached, largest free block {}",
      format_size(r.bytes), held.source->description(), format_size(s.live_bytes), s.live_blocks,
      s.live_blocks == 1 ? "" : "s", format_size(unused), format_size(s.largest_free_bytes));
  if (r.least_room() != r.bytes) message += ", alignment " + format_size(r.alignment());
  for (const auto& [whose, b] : {std::pair{"pool", &bounds.own}, {"device", bounds.device.get()}}) {
    if (b->limit() != unlimited)
      message += fmt::format(", {}'s budget {}", whose, format_size(b->limit()));
  }
  if (r.least_room() > bounds.capacity->limit())
    return fmt::format("{}. There is only {} in all", message,
                       format_size(bounds.capacity->limit()));
  if (r.bytes > held.source->largest_block() && r.bytes <= bounds.limit()) {
    return fmt::format("{}. The device's limit for one allocation is {}", message,
                       format_size(held.source->largest_block()));
  }
  if (!held.settings.virtual_backing && held.source->mappable() != nullptr &&
      r.bytes > bounds.room() && r.bytes - bounds.room() <= unused) {
    return message + ". The cached memory is in pieces; CISTERN_BACKING=virtual can join them";
  }
  const bool budget_refused =
      r.least_room() > std::min(bounds.own.room(), bounds.device->room()) ||
      (r.bytes <= bounds.limit() && held.units->last_refusal() == backing::refusal::budget);
  return message + (budget_refused ? ". Free memory or raise the budget"
                                   : ". The driver has no more; free memory first");
}

void suballocator::validate() {
  for (queue_heap* h : held.all_heaps()) {
    const std::lock_guard lock{*h};
    h->validate();
  }
}

}  // namespace cistern::core
