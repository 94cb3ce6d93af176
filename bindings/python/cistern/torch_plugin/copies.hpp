// Sends PyTorch's large copies of pageable memory through the transfer engine.
#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/native/Copy.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>

#include "streams.hpp"

namespace cistern::torch_plugin {

// A copy that converts or gathers goes through temporaries, and comes back here for those.
inline bool is_large_and_plain(const at::TensorIterator& copy) {
  constexpr std::int64_t least_bytes = 1 << 20;
  const at::TensorBase& to = copy.tensor_base(0);
  const at::TensorBase& from = copy.tensor_base(1);
  return copy.numel() * copy.element_size(0) >= least_bytes && to.is_cpu() != from.is_cpu() &&
         copy.dtype(0) == copy.dtype(1) && copy.is_contiguous() && to.is_conj() == from.is_conj() &&
         to.is_neg() == from.is_neg();
}

inline bool is_pageable(const void* host) {
  cudaPointerAttributes attributes{};
  C10_CUDA_CHECK(cudaPointerGetAttributes(&attributes, host));
  return attributes.type == cudaMemoryTypeUnregistered;
}

// CUDA lets a copy of pageable memory block the host, whatever `non_blocking` says.
inline bool copy_through_engine(at::TensorIterator& copy, bool non_blocking) {
  if (!is_large_and_plain(copy)) return false;
  const int host = copy.device_type(0) == at::kCPU ? 0 : 1;
  const c10::cuda::CUDAGuard current{copy.device(1 - host)};
  const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  if (is_external(stream) || !is_pageable(copy.data_ptr(host)) ||
      c10::cuda::currentStreamCaptureStatusMayInitCtx() != c10::cuda::CaptureStatus::None)
    return false;
  // PyTorch's checks for unwanted waits see this one.
  if (!non_blocking) stream.synchronize();
  check(cistern_copy(queue_for{stream}, copy.data_ptr(1), copy.data_ptr(0),
                     static_cast<std::size_t>(copy.numel() * copy.element_size(0))));
  return true;
}

// PyTorch has a way to set its entry for CUDA, but none to read it. An explicit instantiation may
// name a private member, and so can give a pointer to it.
using copy_table = at::native::DispatchStub<at::native::copy_fn, decltype(at::native::copy_stub)>;
void* cuda_entry_of(copy_table& table);
template <auto entries>
struct reader {
  friend void* cuda_entry_of(copy_table& table) { return (table.*entries).cuda_dispatch_ptr; }
};
template struct reader<&copy_table::impl>;

inline void take_over_copies() {
  static const auto own =
      reinterpret_cast<at::native::copy_fn>(cuda_entry_of(at::native::copy_stub));
  at::native::copy_stub.set_cuda_dispatch_ptr([](at::TensorIterator& copy, bool non_blocking) {
    if (!copy_through_engine(copy, non_blocking)) own(copy, non_blocking);
  });
}

}  // namespace cistern::torch_plugin
