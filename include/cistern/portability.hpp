/// @file
/// The workarounds for SYCL implementations that depend on how the caller's code is compiled.
/// Nothing here is for direct use.
#pragma once

#include <cistern/export.h>
#include <sycl/sycl.hpp>

namespace cistern::detail {

CISTERN_API void expect_instant_submission() noexcept;

// Workaround "instant submission" (AdaptiveCpp): only the caller's code knows that it is on.
#if (defined(ACPP_ALLOW_INSTANT_SUBMISSION) && ACPP_ALLOW_INSTANT_SUBMISSION) ||       \
    (defined(HIPSYCL_ALLOW_INSTANT_SUBMISSION) && HIPSYCL_ALLOW_INSTANT_SUBMISSION) || \
    (defined(ACPP_FORCE_INSTANT_SUBMISSION) && ACPP_FORCE_INSTANT_SUBMISSION)
inline const bool submission_is_instant = (expect_instant_submission(), true);
#endif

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
