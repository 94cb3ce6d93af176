// <cistern/pool.hpp> and <cistern/spillable_buffer.hpp>
#include <cistern/pool.hpp>

#include <cistern/spillable_buffer.hpp>

#include "engine/memory/blocks.hpp"
#include "engine/memory/spillable_block.hpp"
#include "engine/process.hpp"

namespace cistern {

pool::pool(const device& on, kind memory, pool_options options)
    : state_{engine::resource::create(*on.impl().home(), memory, std::move(options))} {}

pool::pool(queue_ref on, kind memory, pool_options options)
    : state_{engine::resource::create(*on.impl().home, memory, std::move(options))} {}

void* pool::allocate_bytes(queue_ref q, std::size_t bytes,
                           const allocation_options& options) const {
  return engine::allocate(*state_, q.impl(), bytes, options);
}

void pool::deallocate(queue_ref q, const void* pointer) const {
  engine::deallocate(state_.get(), q.impl(), pointer);
}

void pool::reserve(std::size_t bytes) const { state_->reserve(bytes); }
std::size_t pool::trim(std::size_t keep) const { return state_->trim(keep); }
void pool::set_budget(const budget& limit) const { state_->set_budget(limit); }
statistics pool::stats() const { return state_->stats(); }
void pool::reset_peaks() const { state_->reset_peaks(); }

void pool::suspend() const { state_->sleep.suspend(); }
void pool::resume() const { state_->sleep.resume(); }
bool pool::is_suspended() const noexcept { return state_->sleep.is_asleep(); }
void pool::set_spill_limit(const budget& limit) const { state_->set_spill_limit(limit); }
spill_statistics pool::spill_stats() const { return state_->spills.stats(); }

bool pool::owns(const void* pointer) const { return engine::resource::holding(pointer) == state_; }
kind pool::memory_kind() const noexcept { return state_->memory; }
device pool::get_device() const noexcept { return device{state_->device}; }

backing pool::backing() const noexcept {
  return state_->is_virtual() ? backing::virtual_memory : backing::slabs;
}

pool default_pool(queue_ref q, kind memory) {
  return pool{engine::pool_of(q.impl(), memory).shared_from_this()};
}

pool default_pool(const device& on, kind memory) {
  return pool{on.impl().home()->default_pool(memory).shared_from_this()};
}

void set_default_pool(const pool& replacement) {
  replacement.impl()->context.replace_default_pool(replacement.impl());
}

void discard_on_suspend(const void* block) { engine::discard_on_suspend(block); }

std::size_t release_pools(const sycl::context& context) {
  return engine::process::get().release_pools(&context);
}

untyped::spillable::spillable(queue_ref q, const pool& from, std::size_t bytes,
                              const allocation_options& options)
    : state_{engine::spillable_block::create(q.impl(), *from.impl(), bytes, options)} {}

void* untyped::spillable::hold(queue_ref q, bool writes) const {
  return state_ ? state_->hold(q.impl(), writes) : nullptr;
}

void untyped::spillable::let_go(queue_ref q) const noexcept {
  if (state_) state_->let_go(q.impl());
}

void untyped::spillable::prefetch(queue_ref q) const {
  if (state_) state_->prefetch(q.impl());
}

bool untyped::spillable::is_spilled() const { return state_ && state_->is_spilled(); }

}  // namespace cistern
