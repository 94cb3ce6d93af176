// The part of a pool's state that concerns memory on the host or in other processes.

#include "runtime/pool_state.hpp"

namespace cistern::detail {

void pool_state::suspend(std::unique_ptr<core::sleep_store> store) {
  if (!blocks_->can_suspend()) {
    throw unsupported{
        "only a pool with virtual backing can be suspended, since its blocks must come back at the "
        "same addresses; see CISTERN_BACKING"};
  }
  const std::lock_guard one_at_a_time{falling_asleep_};
  if (asleep_) return;
  if (const auto spiller = live_spiller()) spiller->work_of_holders().wait();
  top().trim(0);  // an adaptor may hold blocks

  const auto keep_store_if_suspended = [&] {
    if (!blocks_->is_suspended()) return;
    const std::lock_guard lock{mutex_};
    asleep_ = std::move(store);
    update_fast_key();
  };
  try {
    blocks_->suspend(*store);
  } catch (...) {
    keep_store_if_suspended();
    throw;
  }
  keep_store_if_suspended();
}

void pool_state::resume() {
  std::unique_ptr<core::sleep_store> spent;  // destroyed after the locks are released
  const std::lock_guard one_at_a_time{falling_asleep_};
  if (!asleep_) return;
  blocks_->resume(*asleep_);
  const std::lock_guard lock{mutex_};
  spent.swap(asleep_);
  update_fast_key();
}

void pool_state::require_awake() const {
  if (!blocks_->is_suspended()) return;
  throw pool_suspended{
      fmt::format("this pool on {} is suspended; resume it first", device.info.resource)};
}

std::shared_ptr<core::spiller> pool_state::spiller(
    const std::function<std::unique_ptr<core::spiller::link>()>& make_link) {
  if (auto existing = live_spiller()) return existing;
  auto fresh = std::make_shared<core::spiller>(make_link(), spills);
  const std::lock_guard lock{mutex_};
  if (auto raced = spiller_.lock()) return raced;
  spiller_ = fresh;
  return fresh;
}

std::shared_ptr<core::spiller> pool_state::live_spiller() {
  const std::lock_guard lock{mutex_};
  return spiller_.lock();
}

void pool_state::end_export_when(std::function<bool()> has_ended, std::shared_ptr<queue_state> q,
                                 core::address start) {
  std::unique_lock lock{mutex_};
  ending_exports_.push_back({std::move(has_ended), std::move(q), start});
  lock.unlock();
  end_finished_exports();
}

// True if there were any.
bool pool_state::end_finished_exports() {
  std::list<ending_export> ended;
  std::unique_lock lock{mutex_};
  for (auto next = ending_exports_.begin(); next != ending_exports_.end();) {
    const auto one = next++;
    if (one->has_ended()) ended.splice(ended.end(), ending_exports_, one);
  }
  lock.unlock();
  for (const ending_export& e : ended) {
    if (auto work = blocks_->retained.let_go(e.start))
      top().deallocate(*e.queue, e.start, core::timeline_of(std::move(*work)));
  }
  return !ended.empty();
}

}  // namespace cistern::detail
