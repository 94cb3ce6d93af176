#pragma once

#include <cistern/pool.hpp>

#include <memory>

#include "pool/pool.hpp"
#include "pool/spill/spiller.hpp"
#include "runtime/life.hpp"
#include "runtime/queue_state.hpp"
#include "runtime/resource.hpp"
#include "runtime/site_names.hpp"

namespace cistern::detail {

// Best effort is for memory that the caller can do without: a failure then spills nothing, runs no
// callback, is not recorded, and gives null.
enum class effort : bool { full, best };

// Serves a queue while it records a graph.
class graph_owner {
public:
  virtual ~graph_owner() = default;
  virtual void* allocate(pool_state& pool, queue_state& q, std::size_t bytes,
                         const allocation_options& options, effort how) = 0;
  virtual void deallocate(pool_state& pool, queue_state& q, core::address start) = 0;
};

// Throws unless a block could have this size and alignment.
void require_valid(std::size_t bytes, const allocation_options& options);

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

  using make_adaptor = std::function<std::shared_ptr<resource>(std::shared_ptr<resource>)>;

  // Puts an adaptor around the resource for good, before the pool is used.
  void wrap(const make_adaptor& adaptor);

  // Puts one around all that, or takes it off, at any time. It is made once.
  void switch_recording(bool on, const make_adaptor& adaptor);

  // ---- The fast paths. They do nothing in a pool that has adaptors or is suspended, or for an
  // unusual call.

  [[gnu::always_inline]] void* allocate_quickly(const queue_state& q, std::size_t bytes,
                                                const allocation_options& options) const {
    const bool ordinary = bytes - 1 < blocks_->largest_block() &&
                          options.alignment == core::granule &&
                          options.ready == readiness::automatic && options.label.empty();
    core::queue_heap* const h = fast_heap(q);
    if (h == nullptr || !ordinary || forked.load(std::memory_order_relaxed)) [[unlikely]] {
      return nullptr;
    }
    return core::pointer_to(blocks_->allocate_at_hand(*h, {bytes}));
  }

  // For a block from this queue's usual heap, which no other queue used.
  [[gnu::always_inline]] bool deallocate_quickly(const queue_state& q, const void* pointer) const {
    core::queue_heap* const h = fast_heap(q);
    return h != nullptr && core::pool::deallocate(*h, core::address_of(pointer));
  }

  // For a block from another queue, if the pool remembers which.
  bool deallocate_if_known(const queue_state& q, const void* pointer) const {
    return is_plain() && !q.is_capturing() &&
           blocks_->deallocate_if_known(q.order, core::address_of(pointer));
  }

  // The live block around `pointer`, if it is of the usual heap and so needs no declaring.
  [[nodiscard]] core::range find_quickly(const queue_state& q, const void* pointer) const {
    core::queue_heap* const h = fast_heap(q);
    return h != nullptr ? core::pool::find(*h, core::address_of(pointer)) : core::range{};
  }

  // ---- The general paths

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

  // ---- Beyond the device

  void suspend(std::unique_ptr<core::sleep_store> store);
  void resume();
  void require_awake() const;  // throws pool_suspended

  // It lives as long as somebody holds it.
  std::shared_ptr<core::spiller> spiller(
      const std::function<std::unique_ptr<core::spiller::link>()>& make_link);
  core::spill_account spills;

  // Lets go of a retained block once `has_ended`, which is asked now and from time to time.
  void end_export_when(std::function<bool()> has_ended, std::shared_ptr<queue_state> q,
                       core::address start);
  bool end_finished_exports();

  [[nodiscard]] resource& top() const { return *top_.load(); }
  [[nodiscard]] core::pool& blocks() const { return *blocks_; }
  [[nodiscard]] cistern::backing backing() const { return backing_; }

  const sycl::context context;
  device_state& device;
  const kind memory;
  std::function<bool(std::size_t)> on_out_of_memory;  // set before the pool is used

private:
  class base_resource;

  struct ending_export {
    std::function<bool()> has_ended;
    std::shared_ptr<queue_state> queue;
    core::address start;
  };

  [[nodiscard]] bool is_plain() const { return fast_key_.load(std::memory_order_relaxed) == key_; }
  [[nodiscard, gnu::always_inline]] core::queue_heap* fast_heap(const queue_state& q) const {
    return q.is_capturing() ? nullptr : q.find_heap(fast_key_.load(std::memory_order_relaxed));
  }
  void update_fast_key();  // under the lock
  std::shared_ptr<core::spiller> live_spiller();

  // A queue has up to two heaps here. This names the usual one, whose readiness is the automatic
  // one for the pool's kind, and the next number names the other.
  const std::uint64_t key_;

  // The same while the fast paths may be taken. Otherwise it matches no heap, so that they turn
  // aside without a test of their own.
  std::atomic<std::uint64_t> fast_key_;

  std::shared_ptr<core::pool> blocks_;
  site_names sites_;
  std::shared_ptr<resource> lasting_;    // the base and the adaptors that stay
  std::shared_ptr<resource> recording_;  // around them
  std::atomic<resource*> top_{nullptr};  // one of the two

  std::mutex mutex_;
  bool has_lasting_adaptor_ = false;
  std::weak_ptr<core::spiller> spiller_;
  std::list<ending_export> ending_exports_;

  std::mutex falling_asleep_;                  // or waking
  std::unique_ptr<core::sleep_store> asleep_;  // set under both locks
  cistern::backing backing_ = backing::slabs;
};

}  // namespace cistern::detail
