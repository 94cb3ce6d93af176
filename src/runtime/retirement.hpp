// Lets go of queues, where the runtime makes that delicate.
#pragma once

#include <sycl/sycl.hpp>

namespace cistern::detail {

// Call as Cistern drops its last handle to a queue. Never waits.
void retire(sycl::queue& queue) noexcept;

}  // namespace cistern::detail
