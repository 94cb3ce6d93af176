// Devices and streams, as other libraries name them.
#pragma once

#include <cistern/cistern.hpp>

namespace cistern::python {

// Throws device_not_found, which says what to install.
device cuda_device(int ordinal);
int cuda_ordinal(const device& on);

// The one queue over a stream that lives as long as the process. Null is the default stream.
const queue& lasting_stream(int ordinal, void* stream);

// Waits for every stream of a CUDA device. SYCL has no such wait, so on any other device it waits
// for the queue_group, which PyTorch's streams join.
void synchronize(const device& on);

}  // namespace cistern::python
