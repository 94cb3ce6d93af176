#pragma once

#include <chrono>

#include "rig/rig.hpp"

namespace cistern::cli {

// A word of device memory that is not from any allocator under test. It starts at 0.
std::shared_ptr<std::uint32_t> make_device_word(queue_state& q);

// A kernel that takes about so long on the queue's device, and then writes the word. The first for
// a device times it, so that all callers get the same kernels.
kernels::spin delay(queue_state& q, std::chrono::microseconds time, std::uint32_t* word);

}  // namespace cistern::cli
