// Reclaiming pending blocks, releasing memory to the driver, and taking it ahead of need.

#include <algorithm>

#include "pool/pool.hpp"

namespace cistern::core {

void pool::reclaim_known(queue_heap& h, std::uint64_t followed) {
  batch_list spent;  // destroyed after the lock is released
  const std::lock_guard lock{h};
  if (h.pending_blocks() != 0) spent = h.reclaim(followed);
}

// What must pass for a heap's unused memory to be idle.
dependencies pool::unfinished_work(queue_heap& h, std::optional<size_class> of) {
  dependencies work;
  const std::lock_guard lock{h};
  h.add_pending_work(work);
  if (!h.ordered()) return work;
  epoch latest = h.pending_blocks() != 0 ? h.now() : 0;
  for (const size_class c : {size_class::small, size_class::large}) {
    if (of.value_or(c) != c) continue;
    h.blocks().free_blocks().for_each(c, granule,
                                      [&](const block& b) { latest = std::max(latest, b.epoch); });
  }
  work.add(h.queue(), latest);
  return work;
}

dependencies pool::pending_work(queue_heap& h) {
  dependencies work;
  const std::lock_guard lock{h};
  h.add_pending_work(work);
  return work;
}

void pool::reclaim(queue_heap& h) {
  poll(pending_work(h));
  reclaim_known(h);
}

void pool::wait_for_pending(queue_heap& h) {
  wait(pending_work(h));
  reclaim_known(h);
}

// Waits for the units, if they are busy.
std::size_t pool::release(std::vector<claim> units) {
  std::size_t total = 0;
  try {
    while (!units.empty()) {
      wait(units.back().work);
      const range unit = units.back().memory;
      units.pop_back();
      {
        const std::lock_guard lock{heaps_};
        heaps_.assign(unit, nullptr);
      }
      backing_->release(unit);
      total += unit.size;
    }
  } catch (...) {
    for (const claim& c : units) put_in_common(c);
    throw;
  }
  return total;
}

// Releases whole unused units, from the highest address down, until they make `enough` bytes.
std::size_t pool::release_unused(bool idle_only, std::size_t enough) {
  const std::shared_lock not_falling_asleep{releasing_};
  if (suspended_) return 0;
  budget::transit passage{*limits_.device};
  std::vector<claim> units;
  {
    free_space unused{heaps_, all_heaps(), {.idle_only = idle_only}};
    std::size_t total = 0;
    for (auto run = unused.runs().rbegin(); run != unused.runs().rend(); ++run) {
      const std::vector<range> within = backing_->units_within(*run);
      for (auto unit = within.rbegin(); unit != within.rend() && total < enough; ++unit) {
        units.push_back(unused.take(*unit));
        total += unit->size;
      }
    }
  }
  if (!units.empty()) passage.note_movement();
  return release(std::move(units));
}

void pool::put_in_common(const claim& c) {
  const std::lock_guard lock{heaps_};
  const std::lock_guard heap_lock{heaps_.common};
  heaps_.assign(c.memory, &heaps_.common);
  heaps_.common.receive_pending(c.memory, c.work);
}

std::size_t pool::release_idle(std::size_t keep) {
  if (backing_->reserved() <= keep) return 0;
  for (queue_heap* h : all_heaps()) {
    poll(unfinished_work(*h));
    reclaim_known(*h);
  }
  return release_unused(true, saturating_sub(backing_->reserved(), keep));
}

std::size_t pool::trim(std::size_t keep) {
  floor_ = std::min(floor_.load(), keep);
  std::size_t released = release_idle(keep);
  if (backing_->reserved() > keep) {
    for (queue_heap* h : all_heaps()) wait_for_pending(*h);
    released += release_unused(false, saturating_sub(backing_->reserved(), keep));
  }
  update_rules();
  return released;
}

void pool::release_surplus() {
  const std::size_t threshold = std::min(settings_.release_threshold, limit());
  release_idle(settings_.caching ? std::max(threshold, floor_.load()) : 0);
}

void pool::set_budget(std::size_t bytes) {
  limits_.own.set_limit(bytes);
  trim(bytes);
}

void pool::reserve(std::size_t bytes) {
  if (heaps_.rules.small_below == 0) return;
  while (const std::size_t missing = saturating_sub(bytes, backing_->reserved())) {
    const shortfall need{.asked = {std::min(missing, source_->largest_block())}};
    if (bytes > limit()) throw_out_of_memory({missing});
    growth_plan how = backing_->plan(need);
    how.wanted = how.least;
    budget::transit passage{*limits_.device};
    const auto memory = backing_->grow(need, how);
    if (!memory) throw_out_of_memory({missing});
    passage.note_movement();
    put_in_common({*memory, {}});
  }
  floor_ = std::max(floor_.load(), bytes);
  update_rules();
}

}  // namespace cistern::core
