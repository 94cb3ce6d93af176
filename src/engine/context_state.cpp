#include "engine/context_state.hpp"

#include "engine/memory/resource.hpp"
#include "engine/process.hpp"

namespace cistern::engine {

context_state::context_state(std::shared_ptr<core::context_api> context, device_state& on)
    : owned_api_{std::move(context)}, device{on} {}

context_state::~context_state() = default;

resource& context_state::keep_unless_raced(slot& place, const std::shared_ptr<resource>& fresh) {
  const std::lock_guard lock{mutex_};
  if (place == nullptr) {
    fresh->belong_to_context();
    place = pools_.emplace_back(fresh).get();
  }
  return *place;
}

resource& context_state::make_default_pool(kind memory) {
  const auto fresh = resource::create(*this, memory, {});
  return keep_unless_raced(defaults_[static_cast<std::size_t>(memory)], fresh);
}

resource& context_state::pool_for_unknown_queues(kind memory) {
  slot& place = for_unknown_queues_[static_cast<std::size_t>(memory)];
  if (resource* const existing = place) return *existing;
  return keep_unless_raced(place,
                           resource::create(*this, memory, {}, slab_layout::freed_by_driver));
}

void context_state::replace_default_pool(const std::shared_ptr<resource>& replacement) {
  core::require_unforked();
  std::unique_lock lock{mutex_};
  if (std::ranges::find(pools_, replacement) == pools_.end()) pools_.push_back(replacement);
  resource* const former =
      defaults_[static_cast<std::size_t>(replacement->memory)].exchange(replacement.get());
  lock.unlock();
  replacement->belong_to_context();
  if (former == nullptr || former == replacement.get()) return;
  if (replacement->spills.host_limit() == core::unlimited)
    replacement->spills.set_host_limit(former->spills.host_limit());
  former->trim(0);
}

std::shared_ptr<queue_state> context_state::group() {
  std::unique_lock lock{mutex_};
  std::shared_ptr<queue_state> state = group_.lock();
  lock.unlock();
  if (!state) {
    const auto fresh =
        queue_state::create(shared_from_this(), {}, process::get().queues_in(address_space));
    lock.lock();
    if (state = group_.lock(); !state) group_ = state = fresh;
    lock.unlock();
  }
  process::get().queues.keep(state);
  return state;
}

queue_state& context_state::service_queue(service which) {
  const auto index = static_cast<std::size_t>(which);
  std::call_once(made_service_[index], [&] {
    const std::shared_ptr<context_state> unowned{std::shared_ptr<void>{}, this};
    services_[index] = queue_state::create(unowned, {});
  });
  return *services_[index];
}

std::size_t context_state::trim() {
  std::size_t released = bounce.trim() + staging.trim() + file_staging.trim() + relaying.trim();
  for (const auto& pool : device.memory.resources()) {
    if (&pool->context == this) released += pool->trim(0);
  }
  return released;
}

bool context_state::has_live_blocks() {
  const std::lock_guard lock{mutex_};
  return std::ranges::any_of(pools_, [](const auto& p) { return p->stats().live_blocks != 0; });
}

bool context_state::release_if_unused() {
  std::unique_lock lock{mutex_};
  const auto pools = pools_;
  lock.unlock();
  bool unused = true;
  for (const auto& p : pools) {
    const bool has_handle = p.use_count() > 2;
    unused = !has_handle && p->release_if_unused() && unused;
  }
  return unused;
}

}  // namespace cistern::engine
