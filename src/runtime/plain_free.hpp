// A free with the meaning of sycl::free, which waits for different work on each backend: CUDA and
// HIP for every kernel that has reached the device, the others for those that use the block. None
// waits for a command that the runtime holds back behind a host task or a host accessor.
#pragma once

#include "runtime/pool_state.hpp"

namespace cistern::detail {

// Only a driver knows which kernels use a block. Where it matters, each must be an allocation of
// its own.
bool can_free_parts_plainly(const device_state& device);

// See hosting::free_like_driver.
void free_plainly(pool_state& from, queue_state& quiet, queue_state& group, void* pointer,
                  bool inside_runtime);

}  // namespace cistern::detail
