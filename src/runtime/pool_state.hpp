#pragma once

#include <cistern/pool.hpp>

#include <memory>

#include "pool/pool.hpp"
#include "runtime/life.hpp"
#include "runtime/queue_state.hpp"
#include "runtime/resource.hpp"
#include "runtime/site_names.hpp"

namespace cistern::detail {

// A pool on SYCL: the SYCL-free pool, the resource that serves queues from it, and any adaptors
// around that.
class pool_state : public std::enable_shared_from_this<pool_state> {
public:
  // The options `check` and `on_out_of_memory` are not looked at. Without `share_slabs`, every
  // block is a driver allocation of its own, cached or not.
  static std::shared_ptr<pool_state> create(const sycl::context& context, device_state& device,
                                            kind memory, const pool_options& options,
                                            bool share_slabs);

  // The pool that holds an address, or null.
  static std::shared_ptr<pool_state> holding(const void* pointer);

  pool_state(sycl::context c, device_state& d, kind k);
  pool_state(const pool_state&) = delete;
  pool_state& operator=(const pool_state&) = delete;
  ~pool_state();

  // Puts an adaptor around the resource, before the pool is used.
  void wrap(const std::function<std::shared_ptr<resource>(std::shared_ptr<resource>)>& adaptor);

  // ---- The fast paths. They do nothing in a pool with adaptors, or for an unusual call.

  [[gnu::always_inline]] void* allocate_quickly(const queue_state& q, std::size_t bytes,
                                                const allocation_options& options) const {
    const bool ordinary = bytes - 1 < blocks_->largest_block() &&
                          options.alignment == core::granule &&
                          options.ready == readiness::automatic && options.label.empty();
    core::queue_heap* const h = q.find_heap(fast_key_);
    if (h == nullptr || !ordinary || forked.load(std::memory_order_relaxed)) [[unlikely]] {
      return nullptr;
    }
    return core::pointer_to(blocks_->allocate_at_hand(*h, {bytes}));
  }

  // For a block from this queue's usual heap, which no other queue used.
  [[gnu::always_inline]] bool deallocate_quickly(const queue_state& q, const void* pointer) const {
    core::queue_heap* const h = q.find_heap(fast_key_);
    return h != nullptr && core::pool::deallocate(*h, core::address_of(pointer));
  }

  // For a block from another queue, if the pool remembers which.
  bool deallocate_if_known(const queue_state& q, const void* pointer) const {
    return fast_key_ == key_ && blocks_->deallocate_if_known(q.order, core::address_of(pointer));
  }

  // The live block around `pointer`, if it is of the usual heap and so needs no declaring.
  [[nodiscard]] core::range find_quickly(const queue_state& q, const void* pointer) const {
    core::queue_heap* const h = q.find_heap(fast_key_);
    return h != nullptr ? core::pool::find(*h, core::address_of(pointer)) : core::range{};
  }

  // ---- The general paths

  // Best effort is for memory that the caller can do without: a failure then runs no callback, is
  // not recorded, and gives null.
  enum class effort : bool { full, best };
  [[gnu::noinline]] void* allocate(queue_state& q, std::size_t bytes,
                                   const allocation_options& options, effort how = effort::full);

  // These throw invalid_pointer if no live block is there.
  void deallocate(queue_state& q, const void* pointer, const event_list& events);
  core::range require_live(const void* pointer);
  core::range declare(queue_state& q, const void* pointer);

  // Everything submitted so far by the queues that use the block around `where`.
  core::dependencies users_of(queue_state& q, core::address where);

  [[nodiscard]] bool wants_queue_order(const allocation_options& options) const {
    return options.ready == readiness::automatic ? memory == kind::device
                                                 : options.ready == readiness::queue_order;
  }

  [[nodiscard]] bool is_reachable_from(const queue_state& q) const {
    return memory == kind::host || q.home->context == context;
  }
  void require_reachable_from(const queue_state& q) const;

  [[nodiscard]] resource& top() const { return *top_; }
  [[nodiscard]] core::pool& blocks() const { return *blocks_; }
  [[nodiscard]] cistern::backing backing() const { return backing_; }

  const sycl::context context;
  device_state& device;
  const kind memory;
  std::function<bool(std::size_t)> on_out_of_memory;  // set before the pool is used

private:
  class base_resource;

  // A queue has up to two heaps here. This names the usual one, whose readiness is the automatic
  // one for the pool's kind, and the next number names the other.
  const std::uint64_t key_;

  // The same, unless there are adaptors. It then matches no heap, so that the fast paths turn
  // aside without a test of their own.
  std::uint64_t fast_key_;

  std::shared_ptr<core::pool> blocks_;
  site_names sites_;
  std::shared_ptr<resource> top_;
  cistern::backing backing_ = backing::slabs;
};

}  // namespace cistern::detail
