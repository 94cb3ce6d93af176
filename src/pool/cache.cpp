#include "pool/cache.hpp"

namespace cistern::core {
namespace {

dependencies pending_work(queue_heap& h) {
  dependencies work;
  const std::lock_guard lock{h};
  h.add_pending_work(work);
  return work;
}

}  // namespace

void cache::reclaim_known(queue_heap& h, std::uint64_t followed) {
  batch_list spent;  // destroyed after the lock is released
  const std::lock_guard lock{h};
  if (h.pending_blocks() != 0) spent = h.reclaim(followed);
}

void cache::reclaim(queue_heap& h) {
  held_.queues.poll(pending_work(h));
  reclaim_known(h);
}

void cache::wait_for_pending(queue_heap& h) {
  held_.queues.wait(pending_work(h));
  reclaim_known(h);
}

dependencies cache::unfinished_work(queue_heap& h, std::optional<size_class> of) {
  dependencies work;
  const std::lock_guard lock{h};
  h.add_pending_work(work);
  if (!h.ordered()) return work;
  epoch latest = h.latest_pending_epoch();
  for (const size_class c : {size_class::small, size_class::large}) {
    if (of.value_or(c) != c) continue;
    h.blocks().free_blocks().for_each(c, granule,
                                      [&](const block& b) { latest = std::max(latest, b.epoch); });
  }
  work.add(h.queue(), latest);
  return work;
}

std::size_t cache::trim(std::size_t keep) {
  held_.floor = std::min(held_.floor.load(), keep);
  std::size_t released = release_idle(keep);
  if (held_.units->reserved() > keep) {
    for (queue_heap* h : held_.all_heaps()) wait_for_pending(*h);
    released += release_unused(false, saturating_sub(held_.units->reserved(), keep));
  }
  held_.update_rules();
  return released;
}

std::size_t cache::release_idle(std::size_t keep) {
  if (held_.units->reserved() <= keep) return 0;
  for (queue_heap* h : held_.all_heaps()) {
    held_.queues.poll(unfinished_work(*h));
    reclaim_known(*h);
  }
  return release_unused(true, saturating_sub(held_.units->reserved(), keep));
}

std::size_t cache::release_surplus() {
  const std::size_t threshold = std::min(held_.settings.release_threshold, held_.bounds.limit());
  return release_idle(held_.settings.caching ? std::max(threshold, held_.floor.load()) : 0);
}

std::size_t cache::release_unused(bool idle_only, std::size_t enough) {
  const std::shared_lock not_freezing{releasing_};
  if (frozen_) return 0;
  budget::transfer_guard moving{*held_.bounds.device};
  std::vector<claim> units;
  {
    free_space unused{held_.heaps, held_.all_heaps(), {.idle_only = idle_only}};
    std::size_t total = 0;
    for (auto run = unused.runs().rbegin(); run != unused.runs().rend(); ++run) {
      const std::vector<range> within = held_.units->units_within(*run);
      for (auto unit = within.rbegin(); unit != within.rend() && total < enough; ++unit) {
        units.push_back(unused.take(*unit));
        total += unit->size;
      }
    }
  }
  if (!units.empty()) moving.note_movement();
  return release(std::move(units));
}

std::size_t cache::release(std::vector<claim> units) {
  std::size_t total = 0;
  try {
    while (!units.empty()) {
      held_.queues.wait(units.back().work);
      const range unit = units.back().memory;
      units.pop_back();
      {
        const std::lock_guard lock{held_.heaps};
        held_.heaps.assign(unit, nullptr);
      }
      held_.units->release(unit);
      total += unit.size;
    }
  } catch (...) {
    for (const claim& c : units) put_in_common(c);
    throw;
  }
  return total;
}

bool cache::is_whole_slab(range block) const {
  const range memory{block.start, round_up(block.size, granule)};
  return !held_.settings.virtual_backing &&
         held_.units->units_within(memory) == std::vector{memory};
}

bool cache::release_block(range block) {
  if (!is_whole_slab(block)) return false;
  const range slab{block.start, round_up(block.size, granule)};
  budget::transfer_guard moving{*held_.bounds.device};
  block_record spent;  // destroyed after the locks are released
  {
    const std::lock_guard lock{held_.heaps};
    queue_heap& home = *held_.heaps.holder_of(slab.start);
    const std::lock_guard heap_lock{home};
    core::block* const b = home.live_at(slab.start);
    if (b == nullptr) return false;
    spent = home.deallocate(*b, 0, {});
    home.surrender(*home.containing(slab.start), slab);
    held_.heaps.assign(slab, nullptr);
  }
  moving.note_movement();
  held_.units->release(slab);
  return true;
}

void cache::set_frozen(bool frozen) {
  const std::lock_guard lock{releasing_};
  frozen_ = frozen;
}

std::size_t cache::reserve(std::size_t bytes) {
  if (!held_.shares_slabs()) return 0;
  while (const std::size_t missing = saturating_sub(bytes, held_.units->reserved())) {
    if (bytes > held_.bounds.limit()) return missing;
    const shortfall need{.asked = {std::min(missing, held_.source->largest_slab())}};
    growth_plan how = held_.units->plan(need);
    how.wanted = how.least;
    budget::transfer_guard moving{*held_.bounds.device};
    const auto memory = held_.units->grow(need, how);
    if (!memory) return missing;
    moving.note_movement();
    put_in_common({*memory, {}});
  }
  held_.floor = std::max(held_.floor.load(), bytes);
  held_.update_rules();
  return 0;
}

void cache::put_in_common(const claim& c) {
  const std::lock_guard lock{held_.heaps};
  const std::lock_guard heap_lock{held_.heaps.common};
  held_.heaps.assign(c.memory, &held_.heaps.common);
  held_.heaps.common.receive_pending(c.memory, c.work);
}

}  // namespace cistern::core
