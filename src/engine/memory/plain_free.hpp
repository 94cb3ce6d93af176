// A free with the meaning of sycl::free, which waits for different work on each backend: CUDA and
// HIP for every kernel that has reached the device, the others for those that use the block. None
// waits for a command that the runtime holds back behind a host task or a host accessor.
#pragma once

#include "engine/memory/resource.hpp"

namespace cistern::engine {

// Only a driver knows which kernels use a block. Where it matters, each must be an allocation of
// its own.
slab_layout layout_for_plain_frees(const device_state& device);

// What is known of a program's work at a free.
enum class program_work : std::uint8_t {
  on_its_queues,      // all of it is on the members of its group
  also_native,        // it has taken native handles, and may submit past the runtime
  queues_are_locked,  // the runtime itself is calling, so its queues can be asked nothing
};

// Frees a block after waiting for what sycl::free would wait for, and no longer. `quiet` allocated
// it, and runs no kernel. The members of `group` are the program's queues.
void free_plainly(resource& from, queue_state& quiet, queue_state& group, void* pointer,
                  program_work work);

}  // namespace cistern::engine
