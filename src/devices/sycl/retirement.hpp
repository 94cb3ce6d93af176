#pragma once

#include <sycl/sycl.hpp>

namespace cistern::on_sycl {

// Call as Cistern drops its handle to a queue. Where the runtime may hang if the queue ends now,
// this keeps an event of it for a while. That holds the driver's queue but not SYCL's, which thus
// delivers its errors on time. Never waits.
void retire(sycl::queue& queue) noexcept;

}  // namespace cistern::on_sycl
