// Devices and streams, as other libraries name them.
#pragma once

#include "devices/cuda/driver.hpp"
#include "handles.hpp"

namespace cistern::python {

// Through SYCL only if the program uses that. Throws device_not_found, which says why.
device_state& cuda_device(int ordinal);

// The queue over a stream that lives as long as the process. Null is the default stream.
inline queue_state& lasting_stream(int ordinal, void* stream) {
  return engine::adopt_native(cuda_device(ordinal), stream);
}

// The queue over a sycl::queue of PyTorch's.
queue_state& xpu_stream(const void* sycl_queue);

// Makes a card the current one, even on a thread that has never used CUDA.
on_cuda::context_scope enter_card(int ordinal);

// The CUDA driver's allocation, or mapping, in which an address lies.
core::range driver_allocation_around(int ordinal, const void* pointer);

// Waits for every stream of a CUDA device. SYCL has no such wait, so on any other device it waits
// for the queue group, which PyTorch's streams join.
void synchronize(device_state& on);

}  // namespace cistern::python
