// On a queue that is recording a graph, a call works or throws unsupported.
#pragma once

#include <cistern/error.hpp>

#include <string_view>

#include "backend/backend.hpp"
#include "base/text.hpp"

namespace cistern::detail {

// `action` completes "cannot ...". `reason`, if any, says why or what to do.
inline void require_not_recording(const sycl::queue& q, std::string_view action,
                                  std::string_view reason = {}) {
  if (!backend::is_recording_graph(q)) return;
  throw unsupported{fmt::format("cannot {} on a queue that is recording a graph{}{}", action,
                                reason.empty() ? "" : ": ", reason)};
}

// Runs a submission to `q`. A graph refuses some that a queue accepts, such as one that follows an
// event from outside it.
template <class Submit>
sycl::event submit_or_explain(const sycl::queue& q, Submit submit) {
  try {
    return submit();
  } catch (const sycl::exception& failure) {
    if (failure.code() == sycl::errc::invalid)
      require_not_recording(q, "submit this", failure.what());
    throw;
  }
}

}  // namespace cistern::detail
