#pragma once

#include <algorithm>

#include "base/size.hpp"
#include "heap/block.hpp"

namespace cistern::core {

// What a pool's queues have asked of it so far.
struct demand {
  std::size_t peak = 0;
  std::size_t separate_peaks = 0;  // what the queues would need if they never shared
  std::size_t peak_reserved = 0;
  std::size_t limit = unlimited;  // the lesser of the budget and the device's size
};

// How one queue's slabs are sized. Slabs never merge, and one small block pins a whole slab, so:
//
//  - While demand is rising, slabs fit their requests: idle ones go back before the pool grows,
//    and one that is far too large is exchanged, not split. The less room is left under the limit,
//    the closer the fit must be.
//  - Exchanges cost driver calls, so they are rationed. When the ration is spent, idle slabs are
//    replaced by one of their total size. The pool then only grows, and so comes to rest.
//  - When the workload has freed everything after such churn, the queue's slabs are replaced by
//    one that holds its peak, within which blocks merge freely.
//  - A pool at rest may hold half as much again as its queues' peaks. If that would pass the
//    limit the pool is *cramped*, and goes on exchanging: at first for a close fit, and after a
//    ration's worth only where the waste would eat into the room that it has never needed.
//
// Guarded by the lane's lock.
class slab_policy {
public:
  explicit slab_policy(bool enabled) : enabled_{enabled} { renew_ration(); }

  // Whether the slabs should be reconsidered before `size` bytes are cut from `hole`.
  [[nodiscard]] bool objects(const block& hole, std::size_t size, std::size_t live,
                             std::size_t held) const {
    if (!hole.is_whole_segment()) [[likely]] {
      return false;
    }
    return wants_one_slab(live) || objects_to_pinning(hole, size, live, held);
  }

  // An empty queue starts afresh, unless other queues could soon need the room.
  [[nodiscard]] bool objects_to_pinning(const block& hole, std::size_t size, std::size_t live,
                                        std::size_t held) const {
    return hole.is_whole_segment() && (live != 0 || has_company_) &&
           is_too_large(hole.size, size, held);
  }

  [[nodiscard]] bool is_too_large(std::size_t slab, std::size_t size, std::size_t held) const {
    const std::size_t tolerated = std::min(std::max(size, held / 16), negligible_);
    const std::size_t spare = exchanges_ < ration ? 0 : never_needed_ / 8;
    return ration_ > 0 && slab - size > std::max({tolerated, spare, worthwhile()});
  }

  // Whether a slab for `size` bytes should not be rounded up. A crumb in the rest would pin it.
  [[nodiscard]] bool wants_exact_fit(std::size_t size) const {
    return ration_ > 0 && size > std::max(negligible_, worth_a_call);
  }

  [[nodiscard]] bool wants_one_slab(std::size_t live) const {
    return live == 0 && scattered_ && !cramped_;
  }

  [[nodiscard]] bool cramped() const { return cramped_; }

  // Whether the whole workload has freed everything since this queue's demand last rose.
  [[nodiscard]] bool has_drained() const { return drained_; }

  // The fewest bytes to exchange.
  [[nodiscard]] std::size_t worthwhile() const { return cramped_ ? driver_page : worth_a_call; }

  void note_demand(std::size_t own_peak, const demand& all) {
    cramped_ = std::max(all.peak, all.separate_peaks) > all.limit / 3 * 2;
    has_company_ = own_peak < all.peak;
    negligible_ = saturating_sub(all.limit, all.peak) / 128;
    never_needed_ = saturating_sub(all.limit, all.peak_reserved);
    if (own_peak <= rationed_peak_ + rationed_peak_ / 16) return;
    rationed_peak_ = own_peak;
    drained_ = false;
    exchanges_ = 0;
    renew_ration();
  }

  // Close to the limit, memory matters more than driver calls, and exchanges are free.
  void note_objection() { spend(cramped_ ? 0 : 1); }
  void note_needless_objection() { spend(1); }
  void note_exchange() {
    scattered_ = enabled_;
    ++exchanges_;
    note_objection();
  }
  void note_busy() {
    scattered_ = false;
    spend(ration / 16);
  }
  void note_growth() { scattered_ = scattered_ || consolidated_; }
  void note_pressure() { renew_ration(); }
  void note_others_live() { scattered_ = false; }
  void note_drain() {
    drained_ = true;
    scattered_ = enabled_;
  }
  void note_consolidation() {
    scattered_ = false;
    consolidated_ = true;
    ration_ = 0;
  }

  // The slab to ask for, after `given_back` bytes of idle slabs went back to make way for it.
  [[nodiscard]] std::size_t next_slab(std::size_t needed, std::size_t given_back) const {
    return ration_ > 0 ? needed : std::max(needed, given_back);
  }

  // Near-best fit in one range seldom wastes more than a tenth.
  [[nodiscard]] static std::size_t consolidated_slab(std::size_t peak, std::size_t held) {
    return std::max(peak + peak / 10, held);
  }

  // Less than this is seldom worth a driver's free, which may stall behind running kernels.
  static constexpr std::size_t worth_a_call = 16 * MiB;
  static constexpr std::size_t driver_page = 2 * MiB;

private:
  static constexpr unsigned ration = 1024;

  void renew_ration() { ration_ = enabled_ ? ration : 0; }
  void spend(unsigned cost) { ration_ -= std::min(ration_, cost); }

  std::size_t rationed_peak_ = 0;
  std::size_t negligible_ = unlimited;  // pinned bytes that the room under the limit can spare
  std::size_t never_needed_ = 0;
  std::size_t exchanges_ = 0;  // since demand last rose
  unsigned ration_ = 0;
  bool enabled_;
  bool cramped_ = false;
  bool has_company_ = false;
  bool drained_ = false;
  bool scattered_ = false;
  bool consolidated_ = false;
};

}  // namespace cistern::core
