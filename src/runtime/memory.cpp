// <cistern/memory.hpp> and <cistern/pool.hpp>
#include <cistern/memory.hpp>
#include <cistern/pool.hpp>

#include "base/text.hpp"
#include "runtime/access.hpp"
#include "runtime/pool_state.hpp"

namespace cistern {
namespace {

using detail::access;
using detail::pool_state;
using detail::queue_state;

// In a forked child a free does nothing, so that the child can destroy its buffers and exit.
bool frees_are_ignored() { return detail::forked.load(std::memory_order_relaxed); }

[[gnu::noinline]] void deallocate_anywhere(queue_state& q, const void* pointer,
                                           const event_list& events) {
  if (pointer == nullptr || frees_are_ignored()) return;
  if (events.empty()) {
    for (const kind memory : {kind::pinned, kind::shared, kind::host}) {
      const pool_state* p = q.home->default_pool_if_any(memory);
      if (p != nullptr && p->deallocate_quickly(q, pointer)) return;
    }
  }
  const auto owner = pool_state::holding(pointer);
  if (!owner) detail::reject_foreign_free(pointer);
  if (!events.empty() || !owner->deallocate_quickly(q, pointer))
    owner->deallocate(q, pointer, events);
}

[[gnu::noinline]] void deallocate_anywhere(queue_state& q, const void* pointer) {
  deallocate_anywhere(q, pointer, {});
}

[[gnu::always_inline]] inline void deallocate_from(const pool_state* likely, queue_state& q,
                                                   const void* pointer) {
  if (likely == nullptr || frees_are_ignored() || !likely->deallocate_quickly(q, pointer))
      [[unlikely]] {
    deallocate_anywhere(q, pointer);
  }
}

std::shared_ptr<pool_state> make_pool(const detail::context_state& home, kind memory,
                                      pool_options options) {
  return pool_state::create(home.context, home.device, memory, std::move(options));
}

}  // namespace

void* detail::allocate(queue_ref q, std::size_t bytes, kind memory,
                       const allocation_options& options) {
  queue_state& state = access::state(q);
  return state.home->default_pool(memory).allocate(state, bytes, options);
}

void deallocate(queue_ref q, const void* pointer) {
  queue_state& state = access::state(q);
  deallocate_from(state.home->default_pool_if_any(kind::device), state, pointer);
}

void deallocate(queue_ref q, const void* pointer, const event_list& events) {
  deallocate_anywhere(access::state(q), pointer, events);
}

void detail::release(queue_ref q, const void* pointer) noexcept {
  try {
    deallocate(q, pointer);
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

void used_on(queue_ref q, const void* pointer) {
  detail::require_unforked();
  if (const auto owner = pool_state::holding(pointer)) {
    owner->require_reachable_from(access::state(q));
    owner->declare(access::state(q), pointer);
  }
}

std::optional<block_info> lookup(const void* pointer) {
  detail::require_unforked();
  const auto owner = pool_state::holding(pointer);
  const auto block = owner ? owner->find(pointer) : std::nullopt;
  if (!block) return std::nullopt;
  return block_info{core::pointer_to(block->start), block->size, owner->memory,
                    access::handle(owner->device)};
}

pool::pool(const device& on, kind memory, pool_options options)
    : state_{make_pool(*access::state(on).home(), memory, std::move(options))} {}

pool::pool(queue_ref on, kind memory, pool_options options)
    : state_{make_pool(*access::state(on).home, memory, std::move(options))} {}

void* pool::allocate_bytes(queue_ref q, std::size_t bytes,
                           const allocation_options& options) const {
  return state_->allocate(access::state(q), bytes, options);
}

void pool::deallocate(queue_ref q, const void* pointer) const {
  deallocate_from(state_.get(), access::state(q), pointer);
}

void pool::reserve(std::size_t bytes) const {
  detail::require_unforked();
  state_->engine().reserve(bytes);
}

void pool::set_budget(const budget& limit) const {
  detail::require_unforked();
  state_->engine().set_budget(state_->device.resolve(limit, state_->memory));
}

std::size_t pool::trim(std::size_t keep) const { return state_->trim(keep); }
statistics pool::stats() const { return state_->stats(); }
bool pool::owns(const void* pointer) const { return pool_state::holding(pointer) == state_; }
kind pool::memory_kind() const noexcept { return state_->memory; }
backing pool::backing() const noexcept { return state_->backing(); }
device pool::get_device() const noexcept { return access::handle(state_->device); }

pool default_pool(queue_ref q, kind memory) {
  return access::handle(access::state(q).home->default_pool(memory).shared_from_this());
}

pool default_pool(const device& on, kind memory) {
  return access::handle(access::state(on).home()->default_pool(memory).shared_from_this());
}

void set_default_pool(const pool& replacement) {
  detail::require_unforked();
  const auto& state = access::shared(replacement);
  state->device.context_for(state->context)->set_default_pool(state);
}

}  // namespace cistern
