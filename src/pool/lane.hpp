#pragma once

#include <memory>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/size.hpp"
#include "base/spin_lock.hpp"
#include "heap/block_table.hpp"
#include "heap/heap.hpp"
#include "pool/backing.hpp"
#include "pool/obligations.hpp"
#include "pool/slab_policy.hpp"

namespace cistern::core {

struct request {
  std::size_t bytes = 0;            // 1 to largest_request
  std::size_t alignment = granule;  // a power of two, up to largest_request

  [[nodiscard]] std::size_t size() const { return round_up(bytes, granule); }

  // Its first aligned place in `memory`, which may be too short for it.
  [[nodiscard]] range place_in(range memory) const {
    return {round_up(memory.start, alignment), size()};
  }

  // Any free block this large can serve the request.
  [[nodiscard]] std::size_t span() const { return size() + saturating_sub(alignment, granule); }
};

// How a lane lays its memory out.
enum class layout : std::uint8_t {
  plain,
  fitted_slabs,  // as slab_policy decides
  one_range,     // large blocks go low, so that free space gathers where the range can grow
};

// What the pool remembers about a lane.
struct lane_notes {
  relaxed<std::size_t> ceiling{};  // live bytes up to which no peak can be new
  slab_policy slabs;
  relaxed<std::size_t> peak_live{};
  relaxed<std::thread::id> thread{};  // the last to miss or to set a peak here
  bool robbed = false;                // by another lane, since its own last miss
  unsigned regrets = 0;               // misses that followed a robbery
};

// One queue's share of a pool: a heap and a lock of its own, so that queues never contend.
//
// In an *ordered* lane a free block may still be in use by the lane's queue, until its stamp; it
// can go to that in-order queue again at once. In any other lane every free block is idle, and
// a freed block stays parked until it is.
//
// Hold the lane's lock to call any member but the const accessors at the top. None calls a device.
class lane : public spin_lock {
public:
  // `crowd` live blocks are too many for their records to stay in the processor's cache.
  lane(std::shared_ptr<timeline> queue, bool ordered, layout shape, std::size_t crowd)
      : notes{.slabs = slab_policy{shape == layout::fitted_slabs}},
        ordered_{ordered},
        go_low_from_{shape == layout::one_range ? 2 * MiB : unlimited},
        crowd_{ordered ? crowd : 0},
        queue_{std::move(queue)} {}

  lane_notes notes;

  // Null for the lane in which a pool keeps what belongs to no queue.
  [[nodiscard]] const std::shared_ptr<timeline>& queue() const { return queue_; }
  [[nodiscard]] bool ordered() const { return ordered_; }
  [[nodiscard]] std::size_t live_bytes() const { return live_.get(); }

  // ---- Hits

  // 0 if nothing fits, or if `choosy` and the slab policy objects to what does.
  [[gnu::always_inline]] address allocate(request r, bool choosy) {
    if (r.alignment > granule) [[unlikely]] {
      return allocate_aligned(r);
    }
    prepare();
    const std::size_t size = r.size();
    block* const hole = size < go_low_from_ ? heap_.find(size) : heap_.find_low(size);
    if (hole == nullptr ||
        (choosy && notes.slabs.objects(*hole, size, live_.get(), heap_.size()))) {
      return 0;
    }
    return hand_out(heap_.carve(*hole, size), r.bytes);
  }

  // Frees a block of this lane that only its queue has used. False for any other address.
  [[gnu::always_inline]] bool deallocate(address start) {
    block** const link = live_blocks_.locate(start);
    block* const b = *link;
    if (b == nullptr || b->declared) return false;
    b->stamp = queue_->now();
    take_back(link);
    if (live_blocks_.size() < crowd_) [[likely]] {
      heap_.release(*b);
    } else {
      release_later(*b);
    }
    return true;
  }

  // ---- Live blocks

  [[nodiscard]] block* live_at(address start) { return *live_blocks_.locate(start); }
  [[nodiscard]] block* live_around(address where);

  // Who else uses a live block, and what its previous life still owes if that was in another lane.
  struct declaration {
    std::vector<std::shared_ptr<timeline>> users;
    obligations inherited;
  };

  // Notes that `user` uses the block, and returns how many further users it has if this one is new.
  std::size_t declare(block& b, const std::shared_ptr<timeline>& user);
  [[nodiscard]] std::vector<std::shared_ptr<timeline>> further_users(const block& b) const;
  void forget_user(block& b, const timeline& user);

  // What must pass before anyone but the lane's queue may touch a live block.
  [[nodiscard]] obligations previous_life(const block& b) const;

  // Everything submitted so far by the block's further users.
  [[nodiscard]] obligations owed_to_others(const block& b) const;

  // Frees a live block that owes `others`, and owes the lane's own queue until `stamp`. Drop the
  // result outside the lock.
  [[nodiscard]] declaration deallocate(block& b, ticket stamp, obligations others);

  // Changes a live block's size where it lies. A tail that is cut off owes `others`.
  bool resize(block& b, std::size_t bytes, const obligations& others);

  // ---- Free and parked blocks

  // Frees the parked blocks known to be reusable. Drop the result outside the lock.
  [[nodiscard]] std::vector<obligations> reap();

  // The oldest parked block, whose `next` is the one after. Its stamp is what it owes this lane's
  // queue.
  [[nodiscard]] const block* first_parked() const { return first_parked_; }

  // What a parked block owes to other queues and to events.
  [[nodiscard]] const obligations& owed_elsewhere(const block& parked) const;

  [[nodiscard]] std::size_t parked_bytes() const { return parked_bytes_; }
  [[nodiscard]] bool is_idle(const block& free) const {
    return !queue_ || queue_->passed(free.stamp);
  }

  // Takes memory that is idle or, until `stamp`, in use by this lane's queue alone, and serves the
  // request from it and its free neighbours. 0 if they turn out too small.
  address receive_and_allocate(stretch memory, ticket stamp, request r);
  void receive_parked(stretch memory, obligations owed);

  // Gives up `part` of one free or parked block, and adds what it owes to `owed`. Drop the result
  // outside the lock.
  [[nodiscard]] obligations surrender(range part, obligations& owed);

  // Takes over everything in a lane whose queue is gone. Drop the result outside the lock.
  [[nodiscard]] std::vector<obligations> inherit(lane& from);

  [[nodiscard]] const heap& blocks() const { return heap_; }
  [[nodiscard]] std::size_t live_count() const { return live_blocks_.size(); }
  [[nodiscard]] std::uint64_t allocations() const { return allocations_; }
  void validate() const;

private:
  void prepare() {
    heap_.prepare();
    live_blocks_.prepare();
  }

  address hand_out(block& b, std::size_t bytes) {
    b.state = block::status::live;
    b.padding = static_cast<std::uint16_t>(b.size - bytes);
    b.declared = false;
    live_blocks_.insert(b);
    live_.set(live_.get() + bytes);
    ++allocations_;
    return b.start;
  }

  void take_back(block** link) {
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): every live block is in the table
    live_.set(live_.get() - (*link)->requested());
    live_blocks_.erase(link);
  }

  address allocate_aligned(request r);
  address allocate_in(block& hole, request r);
  void release_later(block& b);
  void park(block& b);
  void park(block& b, obligations others);
  [[nodiscard]] obligations unpark(block& b);
  void release_or_park(block& b, obligations others);

  const bool ordered_;
  const std::size_t go_low_from_;  // smaller blocks take the tightest fit
  const std::size_t crowd_;        // with fewer live blocks a free merges at once; 0 unless ordered
  const std::shared_ptr<timeline> queue_;
  relaxed<std::size_t> live_;
  std::uint64_t allocations_ = 0;
  block_table live_blocks_;
  heap heap_;
  block* first_parked_ = nullptr;
  block** end_of_parked_ = &first_parked_;
  std::size_t parked_bytes_ = 0;
  std::unordered_map<const block*, declaration> declarations_;  // of live blocks
  std::unordered_map<const block*, obligations> debts_;         // of parked ones
};

}  // namespace cistern::core
