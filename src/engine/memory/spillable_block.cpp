#include "engine/memory/spillable_block.hpp"

#include "engine/device_state.hpp"

namespace cistern::engine {

std::shared_ptr<spillable_block> spillable_block::create(queue_state& q, resource& pool,
                                                         std::size_t bytes,
                                                         const allocation_options& options) {
  core::require_unforked();
  require_valid(bytes, options);
  if (pool.memory != kind::device)
    throw invalid_argument{"a spillable buffer needs a pool of device memory"};
  if (bytes == 0) return nullptr;
  auto block = core::make_fork_safe<spillable_block>(
      pool.shared_from_this(), spill_item{bytes, options.alignment, call_site::of(options)});
  block->require_usable_from(q);
  return block;
}

spillable_block::~spillable_block() {
  core::warn_on_failure([&] { pool_->spills.remove(item_); });
}

void spillable_block::require_usable_from(const queue_state& q) const {
  core::require_unforked();
  pool_->sleep.require_awake();
  if (&q.home->device != &pool_->device)
    throw context_mismatch{"this spillable buffer is on another device than the queue"};
  pool_->require_reachable_from(q);
}

void* spillable_block::hold(queue_state& q, bool writes) {
  require_usable_from(q);
  require_not_recording(*q.stream, "hold a spillable buffer",
                        "hold it before the recording, and for as long as the graph may run");
  return core::pointer_to(pool_->spills.hold(item_, q, writes));
}

void spillable_block::let_go(queue_state& q) noexcept {
  if (!core::forked) core::warn_on_failure([&] { pool_->spills.let_go(item_, q); });
}

void spillable_block::prefetch(queue_state& q) {
  require_usable_from(q);
  pool_->spills.prefetch(item_);
}

bool spillable_block::is_spilled() const { return pool_->spills.is_spilled(item_); }

}  // namespace cistern::engine
