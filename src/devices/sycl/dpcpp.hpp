// What DPC++'s files share.
#pragma once

#include "devices/sycl/backend.hpp"

namespace cistern::on_sycl::backend {

// False on other backends. Asking for the free memory makes the device's CUDA context the thread's
// current one.
inline bool enter_cuda_context(const place& where) {
  return where.device.get_backend() == sycl::backend::ext_oneapi_cuda &&
         free_memory(where.device).has_value();
}

}  // namespace cistern::on_sycl::backend
