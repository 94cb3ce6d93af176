// <cistern/placement.hpp>, and the checks of <cistern/view.hpp> and <cistern/portability.hpp>
#include <cistern/placement.hpp>
#include <cistern/view.hpp>

#include "base/text.hpp"
#include "runtime/access.hpp"
#include "runtime/graphs.hpp"
#include "runtime/pool_state.hpp"

namespace cistern {

void* placement::allocate(std::size_t bytes, kind memory, const allocation_options& options) const {
  if (device_) return detail::allocate(device_->default_queue(), bytes, memory, adjusted(options));
  if (!pool_) return detail::allocate(*queue_, bytes, memory, options);
  if (pool_->memory_kind() != memory) {
    throw invalid_argument{core::concat("a container of ", to_string(memory),
                                        " memory cannot live in a pool of ",
                                        to_string(pool_->memory_kind()), " memory")};
  }
  return pool_->allocate<std::byte>(*queue_, bytes, options);
}

void* placement::allocate_if_spare(std::size_t bytes, kind memory,
                                   const allocation_options& options) const {
  if (bytes > core::largest_request) return nullptr;
  try {
    const detail::wish only;
    return allocate(bytes, memory, options);
  } catch (const out_of_memory&) {
    return nullptr;
  }
}

void placement::release(const void* pointer) const noexcept {
  if (detail::forked) return;
  if (device_) return detail::release(device_->default_queue(), pointer);
  const bool freed = pool_ && detail::access::shared(*pool_)->deallocate_quickly(
                                  detail::access::state(*queue_), pointer);
  if (!freed) detail::release(*queue_, pointer);
}

bool placement::must_wait(kind memory) const {
  const queue on = get_queue();
  const detail::queue_state& q = detail::access::state(on);
  const bool waits = host_accessible(memory) || device_ || !q.timeline->in_order();
  if (waits) detail::require_not_recording(q.queue, "wait for this buffer's contents");
  return waits;
}

void detail::throw_outside(std::size_t offset, std::size_t count, std::size_t size) {
  throw out_of_range{
      core::concat(count, " elements at offset ", offset, " do not fit in a range of ", size)};
}

void detail::throw_unequal(std::size_t from, std::size_t to) {
  throw out_of_range{core::concat("cannot copy ", from, " elements to a range of ", to,
                                  "; take a subview to make the lengths equal")};
}

void detail::throw_host_access() {
  throw unsupported{"the host cannot index device memory; use buffer::get, to_vector or copy"};
}

void detail::require_cpu_device_memory(const void* pointer) {
  const auto owner = pool_state::holding(pointer);
  if (owner && owner->memory == kind::device && !owner->device.is_cpu) throw_host_access();
}

}  // namespace cistern
