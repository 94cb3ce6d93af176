// <cistern/placement.hpp>, and the checks of <cistern/portability.hpp>
#include <cistern/placement.hpp>

#include "engine/memory/blocks.hpp"
#include "engine/process.hpp"

namespace cistern {
namespace {

[[gnu::noinline]] engine::resource& of_kind(kind memory, const pool& own) {
  if (own.memory_kind() == memory) return *own.impl();
  throw invalid_argument{fmt::format("a container of {} memory cannot live in a pool of {} memory",
                                     to_string(memory), to_string(own.memory_kind()))};
}

engine::resource& pool_for(const std::optional<pool>& own, engine::queue_state& q, kind memory) {
  return own ? of_kind(memory, *own) : engine::pool_of(q, memory);
}

// A container may outlive the plug-in that made it, and with that the name of its file.
[[gnu::noinline]] void* allocate_slowly(engine::resource& from, engine::queue_state& q,
                                        std::size_t bytes, const allocation_options& options,
                                        source_line* remembered) {
  engine::process& all = engine::process::get();
  if (remembered != nullptr && all.wants_call_sites()) *remembered = all.sites.lasting(*remembered);
  return from.allocate(q, bytes, options);
}

}  // namespace

void* placement::allocate(std::size_t bytes, kind memory, const allocation_options& options,
                          source_line* remembered) const {
  if (device_) {
    const auto q = device_->default_queue().impl();
    return allocate_slowly(engine::pool_of(*q, memory), *q, bytes, adjusted(options), remembered);
  }
  engine::queue_state& q = *queue_->impl();
  engine::resource& from = pool_for(pool_, q, memory);
  void* const block = from.allocate_quickly(q, bytes, options);
  return block != nullptr ? block : allocate_slowly(from, q, bytes, options, remembered);
}

void* placement::allocate_if_spare(std::size_t bytes, kind memory,
                                   const allocation_options& options) const {
  if (bytes > core::largest_request) return nullptr;
  const auto q = get_queue().impl();
  return pool_for(pool_, *q, memory).allocate(*q, bytes, adjusted(options), engine::effort::best);
}

void placement::replace(void* old, void* fresh) const {
  engine::take_place_of(*get_queue().impl(), old, fresh);
}

void placement::set_size_in_use(const void* block, std::size_t bytes) const {
  if (engine::process::get().checking_pools == 0 || core::forked) return;
  if (engine::checker* const checks = engine::resource::holding(block)->checks())
    checks->set_size_in_use(*get_queue().impl(), core::address_of(block), bytes);
}

void placement::release(const void* pointer, kind memory) const noexcept {
  if (device_) {
    if (!core::forked) untyped::deallocate_or_warn(device_->default_queue(), pointer);
    return;
  }
  engine::queue_state& q = *queue_->impl();
  core::warn_on_failure([&] {
    engine::deallocate(pool_ ? pool_->impl().get() : q.home->existing_default_pool(memory), q,
                       pointer);
  });
}

bool placement::must_wait(kind memory) const {
  const auto q = get_queue().impl();
  const bool waits = host_accessible(memory) || device_ || !q->order->in_order();
  if (waits) require_not_recording(*q->stream, "wait for this buffer's contents");
  return waits;
}

void detail::throw_host_access() {
  throw unsupported{"the host cannot index device memory; use buffer::get, to_vector or copy"};
}

void detail::require_cpu_device_memory(const void* pointer) {
  const auto pool = engine::resource::holding(pointer);
  if (pool && pool->memory == kind::device && !pool->device.is_cpu) throw_host_access();
}

}  // namespace cistern
