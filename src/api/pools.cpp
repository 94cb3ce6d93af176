// <cistern/pool.hpp> and <cistern/recording.hpp>
#include "api/pools.hpp"

#include <cistern/recording.hpp>

#include "base/options.hpp"
#include "debug/checking_adaptor.hpp"
#include "debug/recording.hpp"
#include "runtime/process.hpp"

namespace cistern {

std::shared_ptr<detail::pool_state> detail::make_pool(const context_state& home, kind memory,
                                                      pool_options options, bool share_slabs) {
  const auto made = pool_state::create(home.context, home.device, memory, options, share_slabs);
  made->on_out_of_memory = std::move(options.on_out_of_memory);
  if (options.check ? *options.check : core::options::check.read())
    made->wrap([&](const auto& next) { return std::make_shared<checking_adaptor>(next, *made); });
  enlist(made);
  return made;
}

detail::pool_state& detail::make_default_pool(context_state& home, kind memory) {
  return home.offer_default_pool(make_pool(home, memory, {}));
}

pool::pool(const device& on, kind memory, pool_options options)
    : state_{detail::make_pool(*on.impl().home(), memory, std::move(options))} {}

pool::pool(queue_ref on, kind memory, pool_options options)
    : state_{detail::make_pool(*on.impl().home, memory, std::move(options))} {}

void* pool::allocate_bytes(queue_ref q, std::size_t bytes,
                           const allocation_options& options) const {
  return detail::allocate_from(*state_, q.impl(), bytes, options);
}

void pool::deallocate(queue_ref q, const void* pointer) const {
  detail::deallocate_from(state_.get(), q.impl(), pointer);
}

void pool::reserve(std::size_t bytes) const {
  detail::require_unforked();
  state_->require_awake();
  state_->blocks().reserve(bytes);
}

void pool::set_budget(const budget& limit) const {
  detail::require_unforked();
  state_->blocks().set_budget(state_->device.resolve(limit, state_->memory));
}

std::size_t pool::trim(std::size_t keep) const {
  detail::require_unforked();
  return state_->top().trim(keep);
}

statistics pool::stats() const {
  detail::require_unforked();
  return state_->top().stats();
}

bool pool::owns(const void* pointer) const {
  return detail::pool_state::holding(pointer) == state_;
}
kind pool::memory_kind() const noexcept { return state_->memory; }
backing pool::backing() const noexcept { return state_->backing(); }
device pool::get_device() const noexcept { return device{state_->device}; }

pool default_pool(queue_ref q, kind memory) {
  return pool{detail::default_pool_of(*q.impl().home, memory).shared_from_this()};
}

pool default_pool(const device& on, kind memory) {
  return pool{detail::default_pool_of(*on.impl().home(), memory).shared_from_this()};
}

void set_default_pool(const pool& replacement) {
  detail::require_unforked();
  const auto& state = replacement.impl();
  state->device.context_for(state->context)->replace_default_pool(state);
}

std::size_t release_pools(const sycl::context& context) {
  detail::require_unforked();
  return detail::process::get().release(context);
}

void start_recording(const std::string& path) {
  detail::require_unforked();
  detail::set_recording(path);
}

void stop_recording() {
  if (!detail::forked) detail::set_recording(std::nullopt);
}

}  // namespace cistern
