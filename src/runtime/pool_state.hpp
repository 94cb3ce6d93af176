#pragma once

#include <cistern/pool.hpp>

#include <bit>
#include <memory>

#include "pool/pool.hpp"
#include "runtime/process.hpp"
#include "runtime/queue_state.hpp"
#include "trace/recorder.hpp"

namespace cistern::detail {

class checker;

// A pool on SYCL: the SYCL-free engine, with check mode and recording wrapped around it.
class pool_state : public std::enable_shared_from_this<pool_state> {
public:
  static std::shared_ptr<pool_state> create(const sycl::context& context, device_state& device,
                                            kind memory, pool_options options);

  // For Cistern's own needs: never checked, recorded or counted among the user's.
  static std::shared_ptr<pool_state> create_internal(const sycl::context& context,
                                                     device_state& device, kind memory);

  // The pool that holds an address, or null.
  static std::shared_ptr<pool_state> holding(const void* pointer);
  static std::size_t live_blocks_in(const context_state& context);

  pool_state(sycl::context c, device_state& d, kind k);
  ~pool_state();

  [[nodiscard]] bool wants_queue_order(const allocation_options& options) const {
    return options.ready == readiness::automatic ? memory == kind::device
                                                 : options.ready == readiness::queue_order;
  }

  [[gnu::always_inline]] void* allocate(queue_state& q, std::size_t bytes,
                                        const allocation_options& options) {
    require_unforked();
    const bool ordinary = bytes - 1 < core::largest_request && options.alignment == core::granule &&
                          options.ready == readiness::automatic;
    core::lane* const l = q.find_lane(fast_key_);
    if (l == nullptr || !ordinary) [[unlikely]] {
      return allocate_slowly(q, bytes, options);
    }
    return core::pointer_to(engine_->allocate(*l, {bytes}));
  }

  // The common free: of a block from this queue's usual lane, which no other queue used.
  [[gnu::always_inline]] bool deallocate_quickly(const queue_state& q, const void* pointer) const {
    core::lane* const l = q.find_lane(fast_key_);
    return l != nullptr && core::pool::deallocate(*l, core::address_of(pointer));
  }

  // The live block around `pointer`, if it is of that usual lane and so needs no declaring.
  [[nodiscard]] core::range find_quickly(const queue_state& q, const void* pointer) const {
    core::lane* const l = q.find_lane(fast_key_);
    return l != nullptr ? core::pool::find(*l, core::address_of(pointer)) : core::range{};
  }

  // Throws invalid_pointer.
  void deallocate(queue_state& q, const void* pointer, const event_list& events);

  bool resize_in_place(queue_state& q, core::range block, std::size_t bytes,
                       const allocation_options& options);

  std::optional<core::range> find(const void* pointer);

  // These throw invalid_pointer if no live block is there.
  core::range require_live(const void* pointer);
  core::range declare(queue_state& q, const void* pointer);

  // Everything submitted so far by the queues that use the block at `start`.
  core::obligations users_of(queue_state& q, core::address start);

  [[nodiscard]] bool is_reachable_from(const queue_state& q) const {
    return memory == kind::host || q.home->context == context;
  }
  void require_reachable_from(const queue_state& q) const;

  std::size_t trim(std::size_t keep);
  void after_synchronizing();
  statistics stats();
  core::pool& engine() { return *engine_; }
  [[nodiscard]] cistern::backing backing() const { return backing_; }

  const sycl::context context;
  device_state& device;
  const kind memory;

private:
  void start(pool_options options);
  [[gnu::noinline]] void* allocate_slowly(queue_state& q, std::size_t bytes,
                                          const allocation_options& options);
  core::lane& lane_for(queue_state& q, bool queue_order);
  void record(core::recorded_event::action what, const queue_state& q, core::range block,
              const allocation_options* options = nullptr) const;

  // A queue has up to two lanes here. This names the usual one, whose readiness is the automatic
  // one for the pool's kind, and the next number names the other.
  const std::uint64_t key_;

  // The same, unless calls must be checked or recorded. It then matches no lane, so that the fast
  // paths turn aside without a test of their own.
  std::uint64_t fast_key_;

  std::shared_ptr<core::pool> engine_;
  std::shared_ptr<checker> checker_;
  core::recorder* recorder_ = nullptr;
  cistern::backing backing_ = backing::slabs;
};

// While one lives, this thread's allocations are for memory that it can do without. A failure runs
// no callback, and is not recorded.
class wish {
public:
  wish();
  wish(const wish&) = delete;
  wish& operator=(const wish&) = delete;
  ~wish();
};

// Reports a free of memory that no pool holds.
[[noreturn]] void reject_foreign_free(const void* pointer);

}  // namespace cistern::detail
