// One command that copies rows between two ends that the device can reach.
#pragma once

#include <functional>

#include "transfer/kernels.hpp"

namespace cistern::transfer {

// Gives a command group of `q` the copy of `bytes` of the stream from `offset`, between boxes of
// one shape.
std::function<void(sycl::handler&)> strided_copy(const sycl::queue& q, const kernel_set& kernels,
                                                 const strided& to, const strided& from,
                                                 std::size_t offset, std::size_t bytes);

}  // namespace cistern::transfer
