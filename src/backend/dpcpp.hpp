// What DPC++'s files share.
#pragma once

#include "backend/backend.hpp"

namespace cistern::detail::backend {

// False on other backends. Asking for the free memory makes the device's CUDA context the thread's
// current one.
inline bool enter_cuda_context(const sycl::queue& queue) {
  return queue.get_backend() == sycl::backend::ext_oneapi_cuda &&
         free_memory(queue.get_device()).has_value();
}

}  // namespace cistern::detail::backend
