#pragma once

#include <cistern/statistics.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>

#include "pool/backing.hpp"
#include "pool/budget.hpp"
#include "pool/free_space.hpp"
#include "pool/graph_queues.hpp"
#include "pool/heap_set.hpp"
#include "pool/retained_blocks.hpp"

namespace cistern::core {

struct pool_settings {
  bool caching = true;       // if not, a freed block goes back to the driver
  bool shared_slabs = true;  // if not, or without caching, every block is a slab of its own
  bool virtual_backing = false;
  std::size_t budget = unlimited;
  std::shared_ptr<core::budget> device_budget{};
  std::shared_ptr<core::budget> capacity{};  // if other pools draw on the same memory
  std::size_t release_threshold = unlimited;
  std::size_t pending_limit = 64 * MiB;
  std::size_t lead_in = 0;        // see slab_options
  std::size_t small_below = MiB;  // see heap_rules for these two
  std::size_t prefetch_from = 65536;
};

// Keeps the contents of a suspended pool. Both calls return when the copies have finished.
class sleep_store {
public:
  virtual ~sleep_store() = default;
  virtual void save(std::vector<range> memory) = 0;
  virtual void restore() = 0;
};

// Decides which block is safe to hand out, when to grow and when to release. Thread-safe.
//
// A hit takes one heap's lock and nothing else. The other members are in pool.cpp (heaps and
// accounts), live_blocks.cpp, miss.cpp and growth.cpp (finding memory), release.cpp and
// spill/sleep.cpp. No lock is
// held across a call to a device.
class pool final : public budget_holder {
public:
  static std::shared_ptr<pool> create(std::shared_ptr<memory_source> source,
                                      const pool_settings& settings);
  pool(std::shared_ptr<memory_source> source, const pool_settings& settings);
  ~pool() override;

  // With `queue_order`, and if the queue is in-order, the heap's blocks are ready only for work
  // submitted to that queue. Otherwise, or with no queue, they are idle.
  queue_heap& open_heap(std::shared_ptr<timeline> queue, bool queue_order);

  // The heap's live blocks stay valid. Calls no device.
  void close_heap(queue_heap& h);

  // Slabs are the driver's to refuse, but nobody else would stop a block across several mappings.
  [[nodiscard]] std::size_t largest_block() const { return largest_block_; }

  // 0 unless the heap has a block at hand. The request must be within that limit.
  [[gnu::always_inline]] address allocate_at_hand(queue_heap& h, request r) {
    address start = 0;
    {
      const std::lock_guard lock{h};
      start = h.allocate(r);
    }
    note_live_bytes(h);
    return start;
  }

  // 0 if the memory cannot be had.
  address try_allocate(queue_heap& h, request r) {
    if (r.bytes > largest_block_) return 0;
    const address start = allocate_at_hand(h, r);
    return start != 0 ? start : allocate_on_miss(h, r);
  }

  // Throws out_of_memory.
  address allocate(queue_heap& h, request r) {
    const address start = try_allocate(h, r);
    if (start == 0) [[unlikely]] {
      throw_out_of_memory(r);
    }
    return start;
  }

  // Why try_allocate() failed, and what to do.
  [[nodiscard]] std::string explain_shortage(request r);

  // ---- Live blocks. These return false, or nothing, if there is no such block.

  // Frees a block that came from this heap and that only its queue used.
  [[gnu::always_inline]] static bool deallocate(queue_heap& h, address start) {
    const std::lock_guard lock{h};
    return h.deallocate(start);
  }

  // Frees any block, on any queue or on none. `events`, if given, is further work that uses the
  // block; on an out-of-order queue it stands in for the queue.
  bool deallocate(const std::shared_ptr<timeline>& queue, address start,
                  const std::shared_ptr<timeline>& events = {});

  // The same without events, if that can be done without the pool's lock.
  bool deallocate_if_known(const std::shared_ptr<timeline>& queue, address start);

  // What a free would have to wait for.
  std::optional<dependencies> work_at_free(const std::shared_ptr<timeline>& queue, address start,
                                           const std::shared_ptr<timeline>& events = {});

  // Frees a block that the caller knows to be idle.
  bool deallocate_idle(address start);

  // Changes a block's size without moving it, if it can. `queue` is declared on it first. What is
  // added is ready in the order of the block's own queue, or idle if `must_be_idle`.
  bool resize(const std::shared_ptr<timeline>& queue, address start, std::size_t bytes,
              bool must_be_idle);

  // The block around any address, with its requested size.
  std::optional<range> find(address where);

  // The same within one heap; empty if there is none.
  static range find(queue_heap& h, address where);

  // As find(); also orders `queue` after the block's previous life, and holds the block at its
  // free until that queue has passed.
  std::optional<range> declare(const std::shared_ptr<timeline>& queue, address where);

  // How many queues have been declared on a block.
  std::size_t count_users(address where);

  // Enters a block in `retained`, and keeps its free off the fast paths. The caller of any other
  // free must ask there first.
  void retain(address where);
  retained_blocks retained;
  registry<graph_queues> graphs;  // those that have blocks here

  // ---- Sleep. Between these two, blocks may be freed but not allocated, resized or used.

  [[nodiscard]] bool can_suspend() const;
  [[nodiscard]] bool is_suspended() const { return suspended_; }
  void mark_discardable(address where);

  // After a failure nothing is lost: the pool is suspended and can be resumed, or is not.
  void suspend(sleep_store& store);
  void resume(sleep_store& store);

  // ---- Reserved memory

  // Grows until `bytes` are reserved, and keeps that much until trim() or pressure.
  void reserve(std::size_t bytes);

  std::size_t trim(std::size_t keep) override;

  // Releases idle memory until at most `keep` bytes are reserved. Never waits for a queue.
  std::size_t release_idle(std::size_t keep);

  // The same, down to the release threshold.
  void release_surplus();

  // Frees a block that is a slab of its own, and releases that slab at once, idle or not. For
  // drivers whose free waits for the work that uses the memory.
  bool release_block(address start);
  [[nodiscard]] bool is_whole_slab(address start);

  // Asks the devices about a heap's pending blocks, and frees those that have finished.
  void reclaim(queue_heap& h);

  void set_budget(std::size_t bytes);
  [[nodiscard]] std::size_t limit() const { return limits_.limit(); }

  [[nodiscard]] std::size_t reserved() const { return backing_->reserved(); }
  [[nodiscard]] statistics stats();
  [[nodiscard]] std::size_t live_bytes();  // unlike stats(), it visits no free block
  [[nodiscard]] std::map<std::uint16_t, std::size_t> live_bytes_by_tag();

  // Throws std::logic_error.
  void validate();

private:
  class miss;

  // pool.cpp
  void note_live_bytes(queue_heap& h) {
    if (h.live_bytes() > h.notes.ceiling.get()) [[unlikely]] {
      raise_ceiling(h);
    }
  }
  void raise_ceiling(queue_heap& h);
  void update_rules();
  std::vector<queue_heap*> all_heaps();
  dependencies all_work();
  void poll(const dependencies& work);
  void wait(const dependencies& work);
  void order_after(timeline& queue, const dependencies& work);
  [[noreturn]] void throw_out_of_memory(request r);

  // live_blocks.cpp
  template <class Visit>
  bool visit_block(address where, bool interior, Visit visit);
  template <class Visit>
  std::optional<range> visit_parts(address where, bool interior, Visit visit);
  template <class Free>
  bool free_parts(const std::shared_ptr<timeline>& queue, address start,
                  const std::shared_ptr<timeline>& events, Free free);
  void forget_abandoned_users(address start);

  // spill/sleep.cpp
  bool attach_after_trimming_others();
  void set_suspended(bool suspended);
  std::vector<range> ranges_worth_keeping();

  // miss.cpp
  [[gnu::noinline]] address allocate_on_miss(queue_heap& h, request r);

  // release.cpp
  static void reclaim_known(queue_heap& h, std::uint64_t followed = 0);
  static dependencies pending_work(queue_heap& h);
  static dependencies unfinished_work(queue_heap& h, std::optional<size_class> of = {});
  void wait_for_pending(queue_heap& h);
  std::size_t release_unused(bool idle_only, std::size_t enough);
  std::size_t release(std::vector<claim> units);
  void put_in_common(const claim& c);

  const std::shared_ptr<memory_source> source_;
  const pool_settings settings_;
  const std::size_t largest_block_;
  limits limits_;
  const std::unique_ptr<backing> backing_;
  heap_set heaps_;
  std::shared_mutex releasing_;
  std::atomic<bool> suspended_{false};
  std::atomic<std::size_t> floor_{0};  // reserved ahead
  std::atomic<std::uint64_t> queue_calls_{0};
  std::atomic<std::uint64_t> driver_calls_at_peak_{0};
  std::atomic<unsigned> closed_heaps_{0};  // since their remains were last looked at
  std::atomic<std::uint64_t> loans_{0};    // times that one queue's memory went to others
};

}  // namespace cistern::core
