// <cistern/default_allocator.hpp>
#include <cistern/default_allocator.hpp>

#include "runtime/pool_state.hpp"
#include "runtime/process.hpp"

namespace cistern {
namespace {

// A block stays with its own device, wherever the default has moved since.
queue queue_for(const void* block) {
  const auto owner = detail::pool_state::holding(block);
  return owner ? device{owner->device}.default_queue() : default_queue();
}

}  // namespace

queue default_queue() {
  auto& chosen = detail::process::get().default_allocators_device;
  if (detail::device_state* none = nullptr; chosen == none)
    chosen.compare_exchange_strong(none, &device{}.impl());
  return device{*chosen}.default_queue();
}

void set_default_queue(queue_ref q) {
  const queue replacement = q.handle();
  replacement.get_device().set_default_queue(replacement);
  detail::process::get().default_allocators_device = &replacement.get_device().impl();
}

void* default_allocator::allocate(std::size_t bytes, allocation_options options) const {
  options.ready = readiness::idle;
  return untyped::allocate(default_queue(), bytes, kind_, options);
}

void* default_allocator::reallocate(void* pointer, std::size_t bytes, std::size_t bytes_in_use,
                                    allocation_options options) const {
  if (pointer == nullptr) return allocate(bytes, options);
  options.ready = readiness::idle;
  return untyped::reallocate(queue_for(pointer), pointer, bytes, bytes_in_use, options);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): one interface for all three calls
void default_allocator::deallocate(const void* pointer) const {
  if (pointer != nullptr && !detail::forked) cistern::deallocate(queue_for(pointer), pointer);
}

}  // namespace cistern
