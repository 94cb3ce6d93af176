#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "pool/queue_heap.hpp"

namespace cistern::core {

// The heaps of one pool, and the indexes that spare a call a visit to all of them: which heap
// holds an address, which may have memory to lend, and which could set a new peak.
//
// Hold its lock to call any member but the first three, and take it before any heap's. Only its
// holder may lock more than one heap, or move memory between them.
class heap_set : public spin_lock {
public:
  explicit heap_set(std::size_t small_below);

  // The heap that last held a live block near this address, or null. A heap lasts as long as the
  // set, so a stale guess is harmless.
  [[nodiscard]] queue_heap* guess_holder(address where) const {
    return guesses_[guess_index(where)].load(std::memory_order_acquire);
  }
  // The highest ever, so that a reset of the statistics does not change how the pool grows.
  [[nodiscard]] std::size_t peak_live() const { return std::max(peak_.get(), earlier_peak_.get()); }
  [[nodiscard]] std::size_t open_count() const { return open_count_.get(); }

  heap_rules rules;

  // Has no queue. It holds idle memory that any queue may take, and what closed heaps left behind.
  queue_heap common{rules};

  queue_heap& open(std::shared_ptr<timeline> queue, bool ordered);

  // What a closed heap held on to. Drop it outside the lock.
  struct remains {
    batch_list batches;
    std::shared_ptr<timeline> queue;
  };
  [[nodiscard]] remains close(queue_heap& h);

  // The common heap first. A closed one is empty.
  [[nodiscard]] std::vector<queue_heap*> all();

  // ---- Who holds a live block

  // Call before a heap makes a live block of the memory, or with null when it leaves the pool.
  void assign(range memory, queue_heap* holder);
  [[nodiscard]] queue_heap* holder_of(address where);

  // ---- Lenders: the heaps that may have unused memory of a class, in the order of their frees

  [[nodiscard]] std::size_t count_lenders(size_class c);
  [[nodiscard]] queue_heap* pop_lender(size_class c);

  // Lists a heap that has unused memory, and watches one that has none. Hold its lock too.
  void relist(queue_heap& h, size_class c);

  // Notes that a heap is looking for a lender, which tells which queues were active last.
  void note_miss(queue_heap& h);

  // ---- The peak of live bytes

  // Call when a heap has passed its ceiling. True if the peak has risen.
  bool raise_ceiling(queue_heap& h);

  // Takes note of the live bytes at one moment, and returns the peak since the last reset.
  std::size_t note_sample(std::size_t live) {
    peak_.set(std::max(peak_.get(), live));
    return peak_.get();
  }

  // Starts the peak afresh, from the live bytes.
  void reset_peak();

private:
  static constexpr unsigned guess_bits = 12;
  static std::size_t guess_index(address where) {
    return (where / (64 * KiB) * golden_ratio) >> (64 - guess_bits);
  }

  void read_notices();
  void list_lender(queue_heap& h, size_class c);
  void list_below_ceiling(queue_heap& h);
  void set_ceiling(queue_heap& h, std::size_t bytes);
  void lower_ceiling(queue_heap& h);

  std::deque<queue_heap> heaps_;
  std::vector<queue_heap*> closed_;
  relaxed<std::size_t> open_count_;

  std::map<address, queue_heap*> holders_{{0, nullptr}};  // each holds up to the next
  std::array<std::atomic<queue_heap*>, std::size_t{1} << guess_bits> guesses_{};
  std::array<std::deque<queue_heap*>, 2> lenders_;
  std::uint64_t misses_ = 0;

  relaxed<std::size_t> peak_;
  relaxed<std::size_t> earlier_peak_;  // before the last reset
  std::size_t ceilings_ = 0;           // their sum
  std::vector<queue_heap*> below_ceiling_;
  std::thread::id first_thread_;
  bool several_threads_ = false;
};

}  // namespace cistern::core
