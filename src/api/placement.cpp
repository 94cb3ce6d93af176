// <cistern/placement.hpp>, and the checks of <cistern/view.hpp> and <cistern/portability.hpp>
#include <cistern/placement.hpp>
#include <cistern/view.hpp>

#include "api/bad_alloc.hpp"
#include "api/pools.hpp"
#include "base/text.hpp"
#include "runtime/graphs.hpp"
#include "runtime/process.hpp"

namespace cistern {
namespace {

[[gnu::noinline]] detail::pool_state& of_kind(kind memory, const pool& own) {
  if (own.memory_kind() == memory) return *own.impl();
  throw invalid_argument{fmt::format("a container of {} memory cannot live in a pool of {} memory",
                                     to_string(memory), to_string(own.memory_kind()))};
}

detail::pool_state& pool_for(const std::optional<pool>& own, detail::queue_state& q, kind memory) {
  return own ? of_kind(memory, *own) : detail::default_pool_of(*q.home, memory);
}

}  // namespace

void* placement::allocate(std::size_t bytes, kind memory, const allocation_options& options) const {
  if (device_) return untyped::allocate(device_->default_queue(), bytes, memory, adjusted(options));
  detail::queue_state& q = *queue_->impl();
  return detail::allocate_from(pool_for(pool_, q, memory), q, bytes, options);
}

void* placement::allocate_if_spare(std::size_t bytes, kind memory,
                                   const allocation_options& options) const {
  if (bytes > core::largest_request) return nullptr;
  const auto q = get_queue().impl();
  return pool_for(pool_, *q, memory).allocate(*q, bytes, adjusted(options), detail::effort::best);
}

void* placement::allocate_for_standard_container(std::size_t bytes, kind memory,
                                                 const allocation_options& options) const {
  try {
    return allocate(bytes, memory, options);
  } catch (const out_of_memory& cause) {
    detail::throw_as_bad_alloc(cause);
  }
}

void placement::set_size_in_use(const void* block, std::size_t bytes) const {
  if (detail::process::get().checking_pools == 0 || detail::forked) return;
  detail::pool_state::holding(block)->top().set_size_in_use(*get_queue().impl(),
                                                            core::address_of(block), bytes);
}

void placement::release(const void* pointer) const noexcept {
  if (detail::forked.load(std::memory_order_relaxed)) return;
  if (device_) return untyped::deallocate_or_warn(device_->default_queue(), pointer);
  const detail::queue_state& q = *queue_->impl();
  const detail::pool_state* likely =
      pool_ ? pool_->impl().get() : q.home->default_pool(kind::device);
  if (likely == nullptr || !likely->deallocate_quickly(q, pointer))
    untyped::deallocate_or_warn(*queue_, pointer);
}

bool placement::must_wait(kind memory) const {
  const queue on = get_queue();
  const detail::queue_state& q = *on.impl();
  const bool waits = host_accessible(memory) || device_ || !q.order->in_order();
  if (waits) detail::require_not_recording(q.queue, "wait for this buffer's contents");
  return waits;
}

void detail::throw_outside(std::size_t offset, std::size_t count, std::size_t size) {
  throw out_of_range{
      fmt::format("{} elements at offset {} do not fit in a range of {}", count, offset, size)};
}

void detail::throw_unequal(std::size_t from, std::size_t to) {
  throw out_of_range{fmt::format(
      "cannot copy {} elements to a range of {}; take a subview to make the lengths equal", from,
      to)};
}

void detail::expect_instant_submission() noexcept { backend::expect_instant_submission(); }

void detail::throw_host_access() {
  throw unsupported{"the host cannot index device memory; use buffer::get, to_vector or copy"};
}

void detail::require_cpu_device_memory(const void* pointer) {
  const auto owner = pool_state::holding(pointer);
  if (owner && owner->memory == kind::device && !owner->device.is_cpu) throw_host_access();
}

}  // namespace cistern
