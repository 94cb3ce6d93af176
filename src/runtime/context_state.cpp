#include <algorithm>

#include "runtime/device_state.hpp"
#include "runtime/pool_state.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {

pool_state& context_state::offer_default_pool(const std::shared_ptr<pool_state>& fresh) {
  const std::lock_guard lock{mutex_};
  if (default_pool(fresh->memory) == nullptr)
    defaults_[static_cast<std::size_t>(fresh->memory)] = pools_.emplace_back(fresh).get();
  return *default_pool(fresh->memory);
}

void context_state::replace_default_pool(const std::shared_ptr<pool_state>& replacement) {
  pool_state* former = nullptr;
  {
    const std::lock_guard lock{mutex_};
    if (std::ranges::find(pools_, replacement) == pools_.end()) pools_.push_back(replacement);
    former = defaults_[static_cast<std::size_t>(replacement->memory)].exchange(replacement.get());
  }
  if (former != nullptr && former != replacement.get()) former->top().trim(0);
}

std::shared_ptr<queue_state> context_state::group() {
  std::unique_lock lock{mutex_};
  std::shared_ptr<queue_state> state = group_.lock();
  lock.unlock();
  if (!state) {
    const auto fresh =
        queue_state::create(shared_from_this(), {}, process::get().queues_in(context));
    lock.lock();
    if (state = group_.lock(); !state) group_ = state = fresh;
    lock.unlock();
  }
  process::get().queues.keep(state);
  return state;
}

std::vector<std::shared_ptr<pool_state>> context_state::all_pools() const {
  auto pools = process::get().pools.alive();
  std::erase_if(pools,
                [&](const auto& p) { return p->context != context || &p->device != &device; });
  return pools;
}

std::size_t context_state::trim() {
  context_service* const service = transfers_;
  std::size_t released = service != nullptr ? service->trim() : 0;
  for (const auto& pool : all_pools()) released += pool->top().trim(0);
  return released;
}

bool context_state::has_live_blocks() {
  const std::lock_guard lock{mutex_};
  return std::ranges::any_of(pools_,
                             [](const auto& p) { return p->top().stats().live_blocks != 0; });
}

bool context_state::release_if_unused() {
  std::unique_lock lock{mutex_};
  const auto pools = pools_;
  lock.unlock();
  bool unused = true;
  for (const auto& p : pools) {
    if (p.use_count() > 2 || p->top().stats().live_blocks != 0) {
      unused = false;
      continue;
    }
    p->top().after_synchronizing();
    p->blocks().release_idle(0);
    // What an adaptor still holds goes with the pool.
    const statistics s = p->blocks().stats();
    unused = unused && (s.reserved_bytes == 0 || s.live_blocks != 0);
  }
  return unused;
}

}  // namespace cistern::detail
