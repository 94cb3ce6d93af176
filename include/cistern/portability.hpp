/// @file
/// The workarounds for SYCL implementations that depend on how the caller's code is compiled.
/// Nothing here is for direct use.
#pragma once

#include <cistern/export.h>
#include <cistern/region.hpp>
#include <sycl/sycl.hpp>

#include <optional>

namespace cistern::detail {

template <class Binary>
class empty_kernel;

/// Whether the kernels of the binary that instantiates this can run on a device. Workaround
/// "unlisted kernels" (AdaptiveCpp): only its macros tell.
template <class Binary>
bool is_compiled_for(const sycl::device& device) {
#if defined(__ADAPTIVECPP__) || defined(__ACPP__)
  bool compiled = device.get_backend() == sycl::backend::omp;
#ifdef __ACPP_ENABLE_LLVM_SSCP_TARGET__
  compiled = true;
#endif
#ifdef __ACPP_ENABLE_CUDA_TARGET__
  compiled = compiled || device.get_backend() == sycl::backend::cuda;
#endif
#ifdef __ACPP_ENABLE_HIP_TARGET__
  compiled = compiled || device.get_backend() == sycl::backend::hip;
#endif
  return compiled;
#else
  // Never called, but the kernel must exist to be asked about.
  [[maybe_unused]] const auto define = [](sycl::handler& group) {
    group.single_task<empty_kernel<Binary>>([] {});
  };
  return sycl::is_compatible<empty_kernel<Binary>>(device);
#endif
}

/// What `queue::mem_advise` takes. Workaround "unnamed advice" (SYCL 2020): it leaves the numbers
/// to each implementation. DPC++ has one set for all backends, and AdaptiveCpp has none.
inline std::optional<int> advice_number([[maybe_unused]] advice hint, [[maybe_unused]] bool holds) {
#if !defined(__ADAPTIVECPP__) && !defined(__ACPP__)
  switch (hint) {
    case advice::read_mostly:
      return holds ? UR_USM_ADVICE_FLAG_SET_READ_MOSTLY : UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY;
    case advice::prefer_device:
      return holds ? UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION
                   : UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION;
    case advice::prefer_host:
      return holds ? UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION_HOST
                   : UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION_HOST;
    case advice::accessed_by_device:
      return holds ? UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_DEVICE
                   : UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_DEVICE;
    case advice::accessed_by_host:
      return holds ? UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_HOST
                   : UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_HOST;
  }
#endif
  return std::nullopt;
}

[[noreturn]] CISTERN_API void throw_host_access();
CISTERN_API void require_cpu_device_memory(const void* pointer);

/// Workaround "kernels as host code": AdaptiveCpp runs host code for its CPU device, so there only
/// a run-time look at the pointer can tell, and only a debug build can afford one.
inline void catch_host_access([[maybe_unused]] const void* pointer) {
#if defined(__ADAPTIVECPP__) || defined(__ACPP__)
#ifndef NDEBUG
  __acpp_if_target_host(require_cpu_device_memory(pointer););
#endif
#elif !defined(__SYCL_DEVICE_ONLY__)
  throw_host_access();
#endif
}

}  // namespace cistern::detail
