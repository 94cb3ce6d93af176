// Cistern's queues for PyTorch's CUDA streams.
#pragma once

#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>

#include <map>
#include <mutex>

#include "pools.hpp"

namespace cistern::torch_plugin {

// PyTorch's own streams last for good, and have numbers. Any other is known by its address.
inline bool is_external(c10::cuda::CUDAStream stream) {
  return stream.id() != 0 && stream.id() == reinterpret_cast<c10::StreamId>(stream.stream());
}

// Stands for the queue of one of PyTorch's own streams, or of no_stream, in one call to Cistern.
// Afterwards it restores the current device, which SYCL's CUDA adapter may have changed.
class queue_for {
public:
  explicit queue_for(c10::DeviceIndex device, void* stream = nullptr)
      : queue_{handle_of(device, stream)} {}
  explicit queue_for(c10::cuda::CUDAStream stream)
      : queue_for{stream.device_index(), stream.stream()} {}
  queue_for(const queue_for&) = delete;
  queue_for& operator=(const queue_for&) = delete;
  ~queue_for() {
    if (current_device() != callers_) std::ignore = c10::cuda::MaybeSetDevice(callers_);
  }

  operator cistern_queue() const { return queue_; }

private:
  // -1 once the CUDA runtime has ended.
  static c10::DeviceIndex current_device() {
    c10::DeviceIndex device = -1;
    std::ignore = c10::cuda::GetDevice(&device);
    return device;
  }

  static cistern_queue handle_of(c10::DeviceIndex device, void* stream) {
    struct known_queues {
      std::mutex mutex;
      std::map<std::pair<c10::DeviceIndex, void*>, cistern_queue> handles;
    };
    static auto* const known = new known_queues;  // tensors may be freed at any point of exit
    const std::lock_guard lock{known->mutex};
    cistern_queue& handle = known->handles[{device, stream}];
    return handle != nullptr ? handle : handle = cistern_torch_queue(device, stream);
  }

  const c10::DeviceIndex callers_ = current_device();
  cistern_queue_s* const queue_;
};

// Throws std::bad_alloc if memory is short.
inline allocation allocate_for(c10::DeviceIndex device, void* stream, std::size_t bytes,
                               bool may_run_python) {
  const cistern_readiness ready =
      stream == no_stream ? CISTERN_READY_IDLE : CISTERN_READY_AUTOMATIC;
  return cistern_torch_allocate(queue_for{device, stream}, bytes, ready, may_run_python);
}

}  // namespace cistern::torch_plugin
