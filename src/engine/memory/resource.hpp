#pragma once

#include <cistern/allocation_options.hpp>

#include "engine/debug/checker.hpp"
#include "engine/memory/advised_blocks.hpp"
#include "engine/memory/held_blocks.hpp"
#include "engine/memory/sleep.hpp"
#include "engine/memory/spiller.hpp"
#include "engine/queues/queue_state.hpp"
#include "pool/suballocator.hpp"

namespace cistern::engine {

using timeline_ptr = std::shared_ptr<core::timeline>;

// Best effort is for memory that the caller can do without: a failure then spills nothing, runs no
// callback, is not recorded, and gives null.
enum class effort : bool { full, best };

// How a pool's blocks lie in the driver's allocations.
enum class slab_layout : std::uint8_t {
  shared_slabs,
  one_block_each,
  // The same, and no block is reused: the driver's own free decides when that is safe.
  freed_by_driver,
};

// Throws unless the device has memory of this kind.
void require_kind(const device_info& device, kind memory);
// Throws unless a block could have this size and alignment.
void require_valid(std::size_t bytes, const allocation_options& options);

// What a cistern::pool is a handle to: one kind of memory in one context. It serves queues from a
// suballocator, and adds checking, recording, holds, spilling and sleep. Thread-safe.
class resource : public std::enable_shared_from_this<resource> {
public:
  static std::shared_ptr<resource> create(context_state& home, kind memory, pool_options options,
                                          slab_layout slabs = slab_layout::shared_slabs);
  // The one that holds an address, or null.
  static std::shared_ptr<resource> holding(const void* pointer);

  resource(context_state& home, kind of, slab_layout slabs);
  resource(const resource&) = delete;
  resource& operator=(const resource&) = delete;
  ~resource();

  // ---- The fast paths. They do nothing for an unusual call, or in a pool that is checked,
  // recorded or asleep, or while a scope is open.

  [[gnu::always_inline]] void* allocate_quickly(const queue_state& q, std::size_t bytes,
                                                const allocation_options& options) {
    const bool ordinary = bytes - 1 < blocks_->largest_block &&
                          options.alignment == core::granule &&
                          options.ready != unusual_readiness_ && options.label.empty();
    core::queue_heap* const h = heap_named(fast_key_, q);
    if (h == nullptr || !ordinary || q.is_capturing()) [[unlikely]] {
      return nullptr;
    }
    return core::pointer_to(blocks_->allocate_at_hand(*h, {bytes}));
  }
  // For a block that has no record.
  [[gnu::always_inline]] bool deallocate_quickly(const queue_state& q, const void* pointer) {
    if (q.is_recording()) [[unlikely]] {
      return false;
    }
    const core::address start = core::address_of(pointer);
    core::queue_heap* const h = heap_named(fast_key_, q);
    if (h != nullptr && core::suballocator::deallocate(*h, start)) return true;
    return !core::forked && matches(fast_key_) && blocks_->live.deallocate_quickly(q.order, start);
  }
  // The live block around `pointer`, if it is of the usual heap and so needs no declaring.
  [[nodiscard]] core::range find_quickly(const queue_state& q, const void* pointer) const;

  // ---- Blocks

  [[gnu::noinline]] void* allocate(queue_state& q, std::size_t bytes,
                                   const allocation_options& options, effort how = effort::full);
  // The program's free. `events` may be null. Throws invalid_pointer.
  void deallocate(queue_state& q, core::address start, const timeline_ptr& events);
  // The same for a block that nothing holds.
  void free_now(queue_state& q, core::address start, const timeline_ptr& events = {});
  // Gives a block that is a slab of its own to the driver's free. False for any other block.
  bool free_by_driver(queue_state& q, core::address start);
  // Changes a block's size where it lies, if it can.
  bool resize(queue_state& q, core::range block, std::size_t bytes,
              const allocation_options& options);

  // The live block around an address.
  std::optional<core::range> find(core::address where);
  // These two throw invalid_pointer if there is none.
  core::range require_live(const void* pointer);
  core::range declare(queue_state& q, const void* pointer);
  // The label and the line of a live block, as far as they are known.
  call_site site_of(core::address start);
  // Everything submitted so far by `q` and by the queues that use the block around `where`.
  core::dependencies work_on(queue_state& q, core::address where);
  void mark_discardable(const void* start);

  // ---- The pool as a whole

  // Finishes the frees that were put off, where that is possible now. True if there were any.
  bool finish_deferred_frees();
  std::size_t trim(std::size_t keep);
  void reserve(std::size_t bytes);
  void set_budget(const budget& limit);
  void set_spill_limit(const budget& limit);
  statistics stats();
  void reset_peaks();
  // Those of freed blocks that are still held count too.
  std::size_t live_bytes();
  // A queue that uses the pool has just been waited for.
  void after_synchronizing();
  // If it has no live block, releases its idle memory. True if it then holds nothing that matters.
  bool release_if_unused();
  // In check mode: looks for damage now; and, at the very end, for blocks that were never freed.
  void inspect();
  void report_leaks();

  [[nodiscard]] bool wants_queue_order(const allocation_options& options) const {
    return options.ready == readiness::automatic ? memory == kind::device
                                                 : options.ready == readiness::queue_order;
  }
  [[nodiscard]] bool is_reachable_from(const queue_state& q) const;
  void require_reachable_from(const queue_state& q) const;
  [[nodiscard]] bool is_virtual() const { return blocks_->held.settings.virtual_backing; }

  // The context owns it from now on, so it no longer keeps the context alive.
  void belong_to_context();
  // Call when recording starts or stops, when the pool falls asleep or wakes, and when the first
  // scope opens or the last one closes.
  void update_fast_paths();

  [[nodiscard]] core::suballocator& blocks() { return *blocks_; }
  [[nodiscard]] checker* checks() const { return checker_.get(); }  // or null

  context_state& context;
  device_state& device = context.device;
  const std::weak_ptr<context_state> weak_context = context.weak_from_this();
  const kind memory;

private:
  class helper;

  [[nodiscard, gnu::always_inline]] static core::queue_heap* heap_named(
      const std::atomic<std::uint64_t>& key, const queue_state& q) {
    if (core::forked.load(std::memory_order_relaxed)) [[unlikely]] {
      return nullptr;
    }
    return q.find_heap(key.load(std::memory_order_relaxed));
  }
  [[nodiscard]] bool matches(const std::atomic<std::uint64_t>& key) const {
    return key.load(std::memory_order_relaxed) == key_;
  }
  core::queue_heap& heap_for(queue_state& q, bool queue_order);
  core::address take_block(queue_state& q, std::size_t bytes, const allocation_options& options,
                           core::relief& help);
  timeline_ptr recording_user(const queue_state& q, core::address start);
  void note_allocation(const queue_state& q, core::range block, const allocation_options& options);
  void note_free(const queue_state& q, core::address start);
  [[noreturn]] void reject_free(core::address start);

  const slab_layout layout_;
  const readiness unusual_readiness_ =
      memory == kind::device ? readiness::idle : readiness::queue_order;
  std::shared_ptr<context_state> kept_context_ = context.shared_from_this();
  // A queue has up to two heaps here. This names the usual one, whose readiness is the automatic
  // one for the pool's kind, and the next number names the other.
  const std::uint64_t key_;
  // The same while the fast paths may be taken. Otherwise it matches no heap, so that they turn
  // aside without a test of their own.
  std::atomic<std::uint64_t> fast_key_;
  std::optional<core::suballocator> blocks_;
  std::unique_ptr<checker> checker_;
  std::function<bool(std::size_t)> on_out_of_memory_;
  std::mutex mutex_;
  std::atomic<std::uint64_t> plain_key_{key_};  // as fast_key_, but a scope leaves it alone

public:
  held_blocks holds{*this};
  spiller spills{*this};
  sleeper sleep{*this};
  advised_blocks advised{*this};
};

}  // namespace cistern::engine
