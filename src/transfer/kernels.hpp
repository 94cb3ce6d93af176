// Which kernels a device can run: the library's own, a program's, or none.
#pragma once

#include <cistern/detail/kernels.hpp>

#include "runtime/device_state.hpp"

namespace cistern::transfer {

using detail::kernel_set;
using detail::strided;

// Null if there are none. The runtime's own commands must then do.
const kernel_set* kernels_for(const detail::device_state& device);

}  // namespace cistern::transfer
