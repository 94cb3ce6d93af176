#pragma once

#include "device/device.hpp"

namespace cistern::on_sycl {

// The devices of the SYCL implementation that this library was built with. Getting it calls no
// SYCL, and it is never destroyed.
core::platform& the_platform();

}  // namespace cistern::on_sycl
