#pragma once

#include "devices/cuda/device.hpp"

namespace cistern::on_cuda {

// A card's device, pinned or shared memory. The first has virtual memory, if the card does.
std::unique_ptr<core::memory_source> make_source(const device& card, kind memory);

}  // namespace cistern::on_cuda
