// The steps of a miss that trade idle slabs for ones that fit, as slab_policy directs.
#include <algorithm>
#include <thread>

#include "pool/miss.hpp"

namespace cistern::core {
namespace {

bool are_empty(const lane_list& lanes) {
  return std::ranges::all_of(lanes, [](const auto& l) { return l->live_bytes() == 0; });
}

}  // namespace

address pool::miss::from_one_slab() {
  if (!policy_.wants_one_slab(lane_.live_bytes()) || !workload_has_drained()) return 0;
  const std::size_t wanted = slab_policy::consolidated_slab(lane_.notes.peak_live.get(), held_);
  address start = 0;
  if (with_lane([](lane& l) { return l.blocks().free_blocks().largest(); }) < wanted) {
    if (give_back_if_idle(own_and_common_) == 0) return 0;
    start = grow(wanted);
  }
  with_lane([](lane& l) { l.notes.slabs.note_consolidation(); });
  return start;
}

// One thread's queues share a workload, and any one of them may be empty in the middle of it.
bool pool::miss::workload_has_drained() {
  if (policy_.has_drained()) return true;
  lane_list workload = lanes_;
  std::erase_if(workload,
                [](auto& l) { return l->notes.thread.get() != std::this_thread::get_id(); });
  if (!are_empty(workload)) {
    with_lane([](lane& l) { l.notes.slabs.note_others_live(); });
    return false;
  }
  for (const auto& l : workload) {
    const std::lock_guard lock{*l};
    l->notes.slabs.note_drain();
  }
  return true;
}

// The lane's fitting block may be an unused slab that is too large to let this request pin it.
address pool::miss::from_a_smaller_slab() {
  const range hole = with_lane([&](lane& l) {
    const block* b = l.blocks().find(request_.span());
    const bool objected = b != nullptr && l.notes.slabs.objects_to_pinning(*b, request_.size(),
                                                                           l.live_bytes(), held_);
    if (objected) l.notes.slabs.note_objection();
    return objected ? range{*b} : range{};
  });
  if (hole.size == 0) return 0;
  if (!is_too_large(hole)) with_lane([](lane& l) { l.notes.slabs.note_needless_objection(); });

  // The rest of its slab may be unused in other lanes.
  const auto run =
      survey{lenders_, survey::scope::free_and_parked, smallest_piece()}.run_around(hole.start);
  return run ? instead_of(*run, lenders_) : 0;
}

// If the unused `memory` is such a slab, exchanges it for one that fits.
address pool::miss::instead_of(range memory, const lane_list& lanes) {
  const std::size_t given_back = is_too_large(memory) ? give_back_if_idle(lanes) : 0;
  return given_back != 0 ? grow_after(given_back) : 0;
}

// Whether `memory` is a slab that this request should not pin, as its own lane would judge.
bool pool::miss::is_too_large(range memory) {
  if (pool_.backing_->units_within(memory).empty() || pool_.floor_ != 0) return false;
  return !are_empty(lanes_) && policy_.is_too_large(memory.size, request_.size(), held_);
}

std::size_t pool::miss::give_back_if_idle(const lane_list& lanes) {
  const std::size_t given_back = give_back_unused_slabs(lanes, unlimited);
  if (given_back == 0) with_lane([](lane& l) { l.notes.slabs.note_busy(); });
  return given_back;
}

// Waits for this lane's own unused slabs if more than `tolerated` bytes of them are busy.
std::size_t pool::miss::give_back_unused_slabs(const lane_list& lanes, std::size_t tolerated) {
  for (const auto& l : lanes) {
    obligations owed;
    const std::size_t busy = unused_slabs(*l, owed);
    if (l.get() == &lane_ && busy > tolerated) {
      pool_.wait(owed);
    } else if (busy != 0 && pool_.backing_->reserved() >= slab_policy::worth_a_call) {
      pool_.poll(owed);
    }
  }
  return pool_.give_back(lanes, {.worthwhile = policy_.worthwhile(),
                                 .keep = pool_.floor_,
                                 .on_behalf_of = &lane_,
                                 .smallest_piece = smallest_piece()});
}

// The bytes in a lane's wholly free slabs that are not known to be idle.
std::size_t pool::miss::unused_slabs(lane& l, obligations& owed) const {
  std::size_t bytes = 0;
  const std::size_t smallest = smallest_piece();
  const std::lock_guard lock{l};
  l.blocks().free_blocks().for_each(smallest, [&](const block& b) {
    if (!b.is_whole_segment() || l.is_idle(b)) return;
    owed.add(l.queue(), b.stamp);
    bytes += b.size;
  });
  return bytes;
}

// Crumbs are many and seldom matter, until the pool is close to its limit.
std::size_t pool::miss::smallest_piece() const {
  return policy_.cramped() ? granule : pool_.slab_unit();
}

address pool::miss::grow_after(std::size_t given_back) {
  return grow(with_lane([&](lane& l) {
    if (given_back != 0) l.notes.slabs.note_exchange();
    return l.notes.slabs.next_slab(request_.span(), given_back);
  }));
}

}  // namespace cistern::core
