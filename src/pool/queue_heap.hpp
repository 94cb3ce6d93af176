#pragma once

#include <array>
#include <atomic>
#include <cassert>
#include <memory>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/spin_lock.hpp"
#include "heap/block_table.hpp"
#include "heap/heap.hpp"
#include "pool/block_record.hpp"
#include "pool/pending_list.hpp"
#include "pool/placement.hpp"

namespace cistern::core {

class queue_heap;

// What the heaps of one pool have in common.
struct heap_rules {
  std::size_t small_below = 0;  // smaller blocks are of the small class

  // The most that a block may leave of a wholly free segment when it is cut from it.
  relaxed<std::size_t> tolerance{};
  relaxed<bool> small_may_use_large{};
  relaxed<bool> keeps_sizes_apart{};  // of large blocks: see two_ended_placement

  // A stack of the watched heaps that have since had a free.
  std::atomic<queue_heap*> freed{nullptr};

  [[nodiscard]] size_class class_of(std::size_t size) const {
    return size < small_below ? size_class::small : size_class::large;
  }
};

// What the pool remembers about a heap, under its own lock.
struct heap_notes {
  relaxed<std::size_t> ceiling{};     // live bytes up to which no peak can be new
  relaxed<std::thread::id> thread{};  // the last to miss here
  std::uint64_t last_miss = 0;        // its number among the misses of all heaps
  queue_heap* next_freed = nullptr;
  std::array<bool, 2> listed_as_lender{};  // by size class
  bool listed_below_ceiling = false;
  bool has_lent = false;  // since its own last miss
  unsigned misses_after_lending = 0;
};

// One queue's share of a pool, with a lock of its own, so that queues never contend.
//
// In an *ordered* heap a free block may still be in use by the heap's queue, until its epoch; it
// can go to that in-order queue again at once. In any other heap every free block is idle. A freed
// block that cannot be free yet is *pending*.
//
// Hold the heap's lock to call any member; the heap's own queue may read queue() and ordered()
// without. None calls a device.
class queue_heap : public spin_lock {
public:
  explicit queue_heap(heap_rules& rules) : rules_{rules} {}

  heap_notes notes;

  // Binds an empty heap to a queue, or to none. Returns the former queue.
  std::shared_ptr<timeline> bind(std::shared_ptr<timeline> queue, bool ordered);

  [[nodiscard]] const std::shared_ptr<timeline>& queue() const { return queue_; }
  [[nodiscard]] bool ordered() const { return ordered_; }
  [[nodiscard]] epoch now() const { return queue_ ? queue_->now() : 0; }
  [[nodiscard]] bool has_passed(epoch e) const { return !queue_ || queue_->passed(e); }
  [[nodiscard]] std::size_t live_bytes() const { return live_.get(); }  // needs no lock

  // ---- Hits

  // 0 if nothing fits, or only so loosely that the pool should look further.
  [[gnu::always_inline]] address allocate(request r) {
    if (r.is_overaligned()) [[unlikely]] {
      return allocate_aligned(r);
    }
    prepare();
    const std::size_t size = r.size();
    block* const hole = find(size);
    if (hole == nullptr || hole->size - size > loosest_fit) [[unlikely]] {
      return 0;
    }
    if (keeps_sizes_apart_in(*hole)) [[unlikely]] {
      return allocate_in(*hole, r);
    }
    return hand_out(heap_.carve(*hole, size), r);
  }

  // Frees a block of this heap that only its queue has used. False for any other address.
  [[gnu::always_inline]] bool deallocate(address start) {
    block** const link = live_blocks_.locate(start);
    block* const b = *link;
    if (b == nullptr || b->has_record) return false;
    b->epoch = queue_->now();
    take_back(link);
    if (ordered_) [[likely]] {
      heap_.free(*b);
    } else {
      make_pending(own_pending_, *b);
    }
    return true;
  }

  // The best free block that the rules allow for this size, or null.
  [[nodiscard, gnu::always_inline]] block* find(std::size_t size) const {
    block* const hole = heap_.find(size, rules_.class_of(size));
    if (hole == nullptr) [[unlikely]] {
      return rules_.small_may_use_large.get() ? heap_.find(size, size_class::large) : nullptr;
    }
    if (hole->size - size <= rules_.tolerance.get()) [[likely]] {
      return hole;
    }
    return hole->serves == size_class::large && hole->is_whole_segment() ? nullptr : hole;
  }

  [[nodiscard]] bool keeps_sizes_apart_in(const block& hole) const {
    return rules_.keeps_sizes_apart.get() && hole.serves == size_class::large;
  }
  // Where in a free block, of any heap, this heap's next block goes.
  [[nodiscard]] range place(request r, const block& hole) {
    return keeps_sizes_apart_in(hole) ? placement_.place(r, hole) : r.place_in(hole);
  }

  // A fit that leaves more than this of its block counts as a miss: other heaps may have a better.
  std::size_t loosest_fit = unlimited;
  unsigned fruitless_searches = 0;  // for such a better fit, in a row
  unsigned searches_to_skip = 0;    // since the latest found other heaps busy

  // ---- Live blocks

  [[nodiscard]] block* live_at(address start) { return *live_blocks_.locate(start); }
  [[nodiscard]] block* live_around(address where);

  // It is made on first need.
  block_record& record_of(block& b) {
    b.has_record = true;
    return records_[&b];
  }
  [[nodiscard]] bool is_freed(const block& b) const {
    return b.has_record && records_.at(&b).is_freed;
  }
  [[nodiscard]] bool is_discardable(const block& b) const {
    return b.has_record && records_.at(&b).is_discardable;
  }

  // What must pass before anyone but the heap's queue may touch a live block.
  [[nodiscard]] dependencies previous_life(const block& b) const;

  // Everything submitted so far by the block's further users.
  [[nodiscard]] dependencies work_of_users(const block& b) const;

  // Frees a live block after `others`, and after `own` on the heap's queue. Drop the result outside
  // the lock.
  [[nodiscard]] block_record deallocate(block& b, epoch own, const dependencies& others);

  // Frees a live block that has no record, after the work so far on this queue and on `other`.
  void deallocate_on(block& b, const std::shared_ptr<timeline>& other);

  // Changes a live block's size where it lies. A tail that is cut off waits for `others`.
  bool resize(block& b, std::size_t bytes, const dependencies& others);

  // ---- Pending blocks

  [[nodiscard]] std::size_t pending_bytes() const { return pending_bytes_; }
  [[nodiscard]] std::size_t pending_blocks() const { return pending_blocks_; }

  // Of an ordered heap, on its own queue.
  [[nodiscard]] epoch latest_pending_epoch() const;

  // Adds what the oldest `bytes` of pending blocks wait for, and returns their last batch's number.
  std::uint64_t add_pending_work(dependencies& to, std::size_t bytes = unlimited) const;

  // Frees the pending blocks that are known to be reusable. The queue of an ordered heap has been
  // made to wait for the batches up to `followed`.
  [[nodiscard]] batch_list reclaim(std::uint64_t followed = 0);

  // ---- Memory that comes and goes

  // Takes memory that is idle or, until `busy_until`, in use by this heap's queue alone.
  block& receive(segment memory, epoch busy_until);
  void receive_pending(segment memory, const dependencies& others);

  // Serves a request from a free block that it fits.
  address allocate_in(block& hole, request r);

  // Takes memory of just the size of a request, as receive() does, and makes it that block.
  address allocate_exactly(segment memory, epoch busy_until, request r);

  // Gives up `part` of a free block.
  segment surrender(block& hole, range part);

  // Gives up every pending block. Drop the result outside the lock.
  struct surrendered {
    std::vector<segment> memory;
    dependencies work;
    batch_list batches;
  };
  [[nodiscard]] surrendered surrender_pending();

  // Takes over everything in a heap whose queue is gone.
  [[nodiscard]] batch_list inherit(queue_heap& from);

  // Has the next free put this heap on the rules' stack, once.
  void watch() {
    if (notice_.get() == notice::off) notice_.set(notice::wanted);
  }
  void note_popped() { notice_.set(notice::off); }  // needs no lock

  [[nodiscard]] const heap& blocks() const { return heap_; }
  [[nodiscard]] block* containing(address where) { return heap_.containing(where); }
  [[nodiscard]] std::size_t live_blocks() const { return live_blocks_.size(); }
  [[nodiscard]] std::uint64_t allocations() const { return allocations_; }

  // Throws std::logic_error.
  void validate() const;

private:
  enum class notice : std::uint8_t { off, wanted, given };

  void prepare() {
    heap_.prepare();
    live_blocks_.prepare();
  }

  address hand_out(block& b, request r) {
    assert(b.size == r.size());
    b.state = block::status::live;
    b.alignment_log2 = r.alignment_log2;
    b.tag = r.tag;
    b.padding = static_cast<std::uint8_t>(b.size - r.bytes);
    b.has_record = false;
    live_blocks_.insert(b);
    live_.set(live_.get() + r.bytes);
    ++allocations_;
    return b.start;
  }

  void take_back(block** link) {
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): every live block is in the table
    live_.set(live_.get() - (*link)->requested());
    live_blocks_.erase(link);
    give_notice();
  }

  void give_notice() {
    if (notice_.get() == notice::wanted) [[unlikely]] {
      push_on_stack();
    }
  }

  void make_pending(block_fifo& list, block& b) {
    b.state = block::status::taken;
    list.push(b);
    pending_bytes_ += b.size;
    ++pending_blocks_;
  }

  block& pop(block_fifo& list) {
    block& b = list.pop();
    pending_bytes_ -= b.size;
    --pending_blocks_;
    return b;
  }

  address allocate_aligned(request r);
  void push_on_stack();
  void free_or_defer(block& b, const dependencies& others);
  void add_to_last_batch(block& b);

  relaxed<notice> notice_;
  bool ordered_ = false;
  heap_rules& rules_;
  std::shared_ptr<timeline> queue_;
  relaxed<std::size_t> live_;
  std::uint64_t allocations_ = 0;
  std::size_t pending_bytes_ = 0;
  std::size_t pending_blocks_ = 0;
  block_fifo own_pending_;  // of an unordered heap: they wait for its queue alone, oldest first
  block_table live_blocks_;
  heap heap_;
  two_ended_placement placement_;
  batch_list batches_;
  std::uint64_t batches_made_ = 0;
  std::unordered_map<const block*, block_record> records_;
};

}  // namespace cistern::core
