#pragma once

#include <algorithm>

#include "base/size.hpp"
#include "heap/block.hpp"

namespace cistern::core {

// How one queue's slabs are sized. Slabs never merge, and one small block pins a whole slab, so:
//
//  - While demand is rising, slabs fit their requests: idle ones go back before the pool grows,
//    and one that is far too large is exchanged, not split.
//  - Exchanges cost driver calls, so they are rationed. When the ration is spent, idle slabs are
//    replaced by one of their total size. The pool then only grows, and so comes to rest.
//  - When the queue has freed everything after such churn, its slabs are replaced by one that
//    holds its peak, within which blocks merge freely.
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
    return may_pin_any_slab(live) ? wants_one_slab(live) : is_too_large(hole.size, size, held);
  }

  // An empty queue starts afresh, unless other queues could soon need the room.
  [[nodiscard]] bool may_pin_any_slab(std::size_t live) const {
    return live == 0 && !(cramped_ && has_company_);
  }

  [[nodiscard]] bool is_too_large(std::size_t slab, std::size_t size, std::size_t held) const {
    const std::size_t tolerated =
        cramped_ ? std::max(size / 8, held / 64) : std::max(size, held / 16);
    return ration_ > 0 && slab - size > std::max(tolerated, worth_a_call);
  }

  [[nodiscard]] bool cramped() const { return cramped_; }

  [[nodiscard]] bool wants_one_slab(std::size_t live) const {
    return live == 0 && scattered_ && !cramped_;
  }

  // `limit` is the lesser of the budget and the device's size.
  void note_peak(std::size_t own_peak, std::size_t pool_peak, std::size_t limit) {
    cramped_ = pool_peak > limit / 4 * 3;
    has_company_ = own_peak < pool_peak;
    if (own_peak <= rationed_peak_ + rationed_peak_ / 16) return;
    rationed_peak_ = own_peak;
    renew_ration();
  }

  // Close to the limit, memory matters more than driver calls, and exchanges are free.
  void note_objection() { spend(cramped_ ? 0 : 1); }
  void note_needless_objection() { spend(1); }
  void note_exchange() {
    scattered_ = enabled_;
    note_objection();
  }
  void note_busy() {
    scattered_ = false;
    spend(ration / 16);
  }
  void note_growth() { scattered_ = scattered_ || consolidated_; }
  void note_pressure() { renew_ration(); }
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

  // Less than this is not worth a driver's free, which may stall behind running kernels.
  static constexpr std::size_t worth_a_call = 16 * MiB;

private:
  static constexpr unsigned ration = 1024;

  void renew_ration() { ration_ = enabled_ ? ration : 0; }
  void spend(unsigned cost) { ration_ -= std::min(ration_, cost); }

  std::size_t rationed_peak_ = 0;
  unsigned ration_ = 0;
  bool enabled_;
  bool cramped_ = false;
  bool has_company_ = false;
  bool scattered_ = false;
  bool consolidated_ = false;
};

}  // namespace cistern::core
