// Which kernels a device can run: the library's own, a program's, or none.
#pragma once

#include <cistern/detail/kernels.hpp>

#include "devices/sycl/device.hpp"

namespace cistern::on_sycl {

// Null if there are none. The runtime's own commands must then do.
const detail::kernel_set* kernels_for(const device& on);

}  // namespace cistern::on_sycl
