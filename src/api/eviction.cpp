// <cistern/spillable_buffer.hpp>, and what <cistern/pool.hpp> has on sleeping and spilling
#include <cistern/spillable_buffer.hpp>

#include "api/pools.hpp"
#include "transfer/eviction.hpp"

namespace cistern {
namespace {

std::shared_ptr<detail::pool_state> pool_beside(const detail::pool_state& pool, kind memory) {
  return detail::default_pool_of(*pool.device.context_for(pool.context), memory).shared_from_this();
}

}  // namespace

void pool::suspend() const {
  detail::require_unforked();
  state_->suspend(transfer::make_sleep_store(*state_, pool_beside(*state_, kind::host)));
}

void pool::resume() const {
  detail::require_unforked();
  state_->resume();
}

bool pool::is_suspended() const noexcept { return state_->blocks().is_suspended(); }

void discard_on_suspend(const void* block) {
  detail::require_unforked();
  const auto owner = detail::pool_state::holding(block);
  if (!owner) throw invalid_pointer{fmt::format("cannot mark {}: no pool holds it", block)};
  owner->top().mark_discardable(owner->require_live(block).start);
}

void pool::set_spill_limit(const budget& limit) const {
  const std::size_t bytes = state_->device.resolve(limit, kind::pinned);
  const std::lock_guard lock{state_->spills.mutex};
  state_->spills.host_limit = bytes;
}

spill_statistics pool::spill_stats() const {
  const std::lock_guard lock{state_->spills.mutex};
  return state_->spills.totals;
}

class detail::spillable_state {
public:
  spillable_state(const std::shared_ptr<pool_state>& from, core::spiller::contents what)
      : pool{from},
        spiller{from->spiller(
            [&] { return transfer::make_spill_link(from, pool_beside(*from, kind::pinned)); })},
        item{spiller->add(std::move(what))} {}
  spillable_state(const spillable_state&) = delete;
  spillable_state& operator=(const spillable_state&) = delete;

  ~spillable_state() {
    try {
      spiller->remove(item);
    } catch (const std::exception& failure) {
      core::warn(failure.what());
    }
  }

  void require_usable_from(const queue_state& q) const {
    require_unforked();
    pool->require_awake();
    if (&q.home->device != &pool->device)
      throw context_mismatch{"this spillable buffer is on another device than the queue"};
    pool->require_reachable_from(q);
  }

  const std::shared_ptr<pool_state> pool;
  const std::shared_ptr<core::spiller> spiller;
  const core::spiller::handle item;
};

untyped::spillable::spillable(queue_ref q, const pool& from, std::size_t bytes,
                              const allocation_options& options) {
  detail::require_unforked();
  detail::require_valid(bytes, options);
  if (from.memory_kind() != kind::device)
    throw invalid_argument{"a spillable buffer needs a pool of device memory"};
  if (bytes == 0) return;
  state_ = detail::make_fork_safe<detail::spillable_state>(
      from.impl(),
      core::spiller::contents{bytes, options.alignment, std::string{options.label}, options.place});
  state_->require_usable_from(q.impl());
}

void* untyped::spillable::hold(queue_ref q, bool writes) const {
  if (!state_) return nullptr;
  state_->require_usable_from(q.impl());
  return core::pointer_to(state_->spiller->hold(state_->item, q.impl().order, writes));
}

void untyped::spillable::let_go(queue_ref q) const noexcept {
  try {
    if (state_ && !detail::forked) state_->spiller->let_go(state_->item, q.impl().order);
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

void untyped::spillable::prefetch(queue_ref q) const {
  if (!state_) return;
  state_->require_usable_from(q.impl());
  state_->spiller->prefetch(state_->item);
}

bool untyped::spillable::is_spilled() const {
  return state_ && state_->spiller->is_spilled(state_->item);
}

}  // namespace cistern
