/// @file
/// The workarounds for SYCL implementations that depend on how the caller's code is compiled.
/// Nothing here is for direct use.
#pragma once

#include <cistern/export.h>
#include <sycl/sycl.hpp>

// Workaround "instant submission": such commands go straight to the device, past the library's own.
#if defined(ACPP_ALLOW_INSTANT_SUBMISSION) && ACPP_ALLOW_INSTANT_SUBMISSION && \
    ACPP_VERSION_MAJOR < 25
#error "With AdaptiveCpp's instant submission, kernels would overtake Cistern's copies; turn it off"
#endif

namespace cistern::detail {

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
