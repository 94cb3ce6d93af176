// <cistern/default_allocator.hpp>
#include <cistern/default_allocator.hpp>

#include <atomic>

#include "runtime/access.hpp"
#include "runtime/pool_state.hpp"

namespace cistern {
namespace {

std::atomic<detail::device_state*> allocators_device{nullptr};

// A block stays with its own device, wherever the default has moved since.
queue queue_for(const void* block) {
  const auto owner = detail::pool_state::holding(block);
  return owner ? detail::access::handle(owner->device).default_queue() : default_queue();
}

}  // namespace

queue default_queue() {
  detail::device_state* chosen = allocators_device;
  if (chosen == nullptr) {
    allocators_device.compare_exchange_strong(chosen, &detail::access::state(device{}));
    chosen = allocators_device;
  }
  return detail::access::handle(*chosen).default_queue();
}

void set_default_queue(queue_ref q) {
  const queue replacement = q.handle();
  replacement.get_device().set_default_queue(replacement);
  allocators_device = &detail::access::state(replacement.get_device());
}

void* default_allocator::allocate(std::size_t bytes, allocation_options options) const {
  options.ready = readiness::idle;
  return detail::allocate(default_queue(), bytes, kind_, options);
}

void* default_allocator::reallocate(void* pointer, std::size_t bytes, std::size_t bytes_in_use,
                                    allocation_options options) const {
  if (pointer == nullptr) return allocate(bytes, options);
  options.ready = readiness::idle;
  return detail::reallocate(queue_for(pointer), pointer, bytes, bytes_in_use, options);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): one interface for all three calls
void default_allocator::deallocate(const void* pointer) const {
  if (pointer != nullptr && !detail::forked) cistern::deallocate(queue_for(pointer), pointer);
}

}  // namespace cistern
