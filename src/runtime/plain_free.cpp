#include "runtime/plain_free.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "base/spin.hpp"
#include "runtime/queue_set.hpp"

namespace cistern::detail {
namespace {

// False if the device has no byte to spare for it.
bool wait_by_freeing(const pool_state& from) {
  void* const victim = sycl::malloc_device(1, from.device.device, from.context);
  if (victim != nullptr) sycl::free(victim, from.context);
  return victim != nullptr;
}

}  // namespace

bool can_free_parts_plainly(const device_state& device) { return device.free_waits_for_all; }

void free_plainly(pool_state& from, queue_state& quiet, queue_state& group, void* pointer,
                  bool inside_runtime) {
  const core::address start = core::address_of(pointer);
  const auto is_idle = [&] { return !inside_runtime && group.group->is_known_idle(); };
  bool finished = is_idle();
  if (!finished && can_free_parts_plainly(from.device)) {
    // Short kernels end sooner than the driver's own free would.
    finished = core::spin_for(std::chrono::microseconds{200}, is_idle) || wait_by_freeing(from);
  } else if (!finished) {
    if (from.top().release_block(quiet, start)) return;
    auto queues = group.group->queues();  // check mode keeps the block from the driver
    finished = !inside_runtime && std::ranges::all_of(queues, backend::wait_for_driver);
  }
  if (!finished || !from.deallocate_quickly(quiet, pointer))
    from.deallocate(finished ? quiet : group, pointer, {});
}

}  // namespace cistern::detail
