// The pool's heaps and accounts.

#include "pool/pool.hpp"

#include <cistern/error.hpp>

#include <algorithm>

#include "base/text.hpp"
#include "pool/virtual/alias_table.hpp"

namespace cistern::core {
namespace {

bool shares_slabs(const pool_settings& settings) {
  return settings.caching && settings.shared_slabs;
}

std::shared_ptr<budget> given_or(const std::shared_ptr<budget>& given, std::size_t limit) {
  return given ? given : std::make_shared<budget>(limit);
}

}  // namespace

std::shared_ptr<pool> pool::create(std::shared_ptr<memory_source> source,
                                   const pool_settings& settings) {
  auto result = std::make_shared<pool>(std::move(source), settings);
  result->limits_.device->holders.add(result);
  return result;
}

pool::pool(std::shared_ptr<memory_source> source, const pool_settings& settings)
    : source_{std::move(source)},
      settings_{settings},
      largest_block_{settings.virtual_backing ? std::min(source_->largest_block(), largest_request)
                                              : largest_request},
      limits_{budget{settings.budget}, given_or(settings.device_budget, unlimited),
              given_or(settings.capacity, source_->capacity())},
      backing_{settings.virtual_backing
                   ? make_virtual_backing(*source_, limits_)
                   : make_slab_backing(
                         *source_, limits_,
                         {shares_slabs(settings), shares_slabs(settings) ? settings.lead_in : 0})},
      heaps_{shares_slabs(settings) ? settings.small_below : 0, settings.prefetch_from} {
  update_rules();
}

// The backing releases everything after this, so every queue must be done with it. One that fails
// is no reason to stop waiting for the others.
pool::~pool() { all_work().wait_despite_failures(); }

dependencies pool::all_work() {
  dependencies work = retained.work();
  for (const auto& graph : graphs.alive()) work.add(graph->replays());
  for (queue_heap* h : all_heaps()) {
    work.add(unfinished_work(*h));
    const std::lock_guard lock{*h};
    h->blocks().for_each([&](const block& b) {
      if (!b.is_live()) return;
      work.add(h->queue(), h->now());
      work.add(h->previous_life(b));
      work.add(h->work_of_users(b));
    });
  }
  return work;
}

queue_heap& pool::open_heap(std::shared_ptr<timeline> queue, bool queue_order) {
  const bool ordered = queue_order && queue && queue->in_order() && settings_.caching;
  const std::lock_guard lock{heaps_};
  return heaps_.open(std::move(queue), ordered);
}

void pool::close_heap(queue_heap& h) {
  heap_set::remains remains;  // destroyed after the lock is released
  const std::lock_guard lock{heaps_};
  remains = heaps_.close(h);
  ++closed_heaps_;
}

std::vector<queue_heap*> pool::all_heaps() {
  const std::lock_guard lock{heaps_};
  return heaps_.all();
}

void pool::raise_ceiling(queue_heap& h) {
  const std::lock_guard lock{heaps_};
  if (!heaps_.raise_ceiling(h)) return;
  driver_calls_at_peak_.store(backing_->driver_calls(), std::memory_order_relaxed);
  update_rules();
}

// Memory that was reserved ahead is there to be cut up.
void pool::update_rules() {
  const bool reserved_ahead = floor_ != 0;
  heaps_.rules.tolerance.set(reserved_ahead ? unlimited : backing_->tolerance(heaps_.peak_live()));
  heaps_.rules.small_may_use_large.set(reserved_ahead);
}

void pool::poll(const dependencies& work) {
  if (work.empty()) return;
  queue_calls_ += work.size();
  work.poll();
}

void pool::wait(const dependencies& work) {
  if (work.empty()) return;
  queue_calls_ += work.size();
  work.wait();
}

void pool::order_after(timeline& queue, const dependencies& work) {
  if (work.precede(queue)) return;
  queue_calls_ += work.size();
  work.make_wait(queue);
}

statistics pool::stats() {
  statistics result;
  const std::lock_guard lock{heaps_};
  for (queue_heap* h : heaps_.all()) {
    const std::lock_guard heap_lock{*h};
    result.live_bytes += h->live_bytes();
    result.live_blocks += h->live_blocks();
    result.pending_bytes += h->pending_bytes();
    result.allocations += h->allocations();
    result.largest_free_bytes =
        std::max(result.largest_free_bytes, h->blocks().free_blocks().largest());
  }
  if (const alias_table* aliases = backing_->aliases()) {
    result.live_blocks = saturating_sub(result.live_blocks, aliases->extra_live_parts());
    result.allocations -= aliases->extra_parts();
  }
  result.peak_live_bytes = heaps_.note_sample(result.live_bytes);
  result.queue_calls = queue_calls_;
  backing_->report(result);
  return result;
}

std::size_t pool::live_bytes() {
  std::size_t bytes = 0;
  const std::lock_guard lock{heaps_};
  for (const queue_heap* h : heaps_.all()) bytes += h->live_bytes();
  return bytes;
}

std::map<std::uint16_t, std::size_t> pool::live_bytes_by_tag() {
  std::map<std::uint16_t, std::size_t> bytes;
  for (queue_heap* h : all_heaps()) {
    const std::lock_guard lock{*h};
    h->blocks().for_each([&](const block& b) {
      if (b.is_live()) bytes[b.tag] += b.requested();
    });
  }
  return bytes;
}

std::string pool::explain_shortage(request r) {
  const statistics s = stats();
  const std::size_t cached = saturating_sub(s.reserved_bytes, s.live_bytes);
  std::string message = fmt::format(
      "out of memory: asked for {} of {}; {} live in {} blocks, {} cached, largest free block {}",
      format_size(r.bytes), source_->description(), format_size(s.live_bytes), s.live_blocks,
      format_size(cached), format_size(s.largest_free_bytes));
  for (const auto& [whose, b] :
       {std::pair{"pool", &limits_.own}, {"device", limits_.device.get()}}) {
    if (b->limit() != unlimited)
      message += fmt::format(", {}'s budget {}", whose, format_size(b->limit()));
  }

  const bool over_budget = r.bytes > std::min(limits_.own.room(), limits_.device->room());
  if (r.bytes > source_->largest_block() && r.bytes <= limit()) {
    return fmt::format("{}. The device's limit for one allocation is {}", message,
                       format_size(source_->largest_block()));
  }
  if (backing_->aliases() == nullptr && source_->mappable() != nullptr &&
      r.bytes > limits_.room() && r.bytes - limits_.room() <= cached) {
    return message + ". The cached memory is in pieces; CISTERN_BACKING=virtual can join them";
  }
  const bool budget_refused =
      r.bytes <= limit() && backing_->last_refusal() == backing::refusal::budget;
  return message + (over_budget || budget_refused ? ". Free memory or raise the budget"
                                                  : ". The driver has no more; free memory first");
}

void pool::throw_out_of_memory(request r) { throw out_of_memory{explain_shortage(r)}; }

void pool::validate() {
  for (queue_heap* h : all_heaps()) {
    const std::lock_guard lock{*h};
    h->validate();
  }
}

}  // namespace cistern::core
