// The pool's source of memory, on SYCL.
#pragma once

#include <cistern/kind.hpp>
#include <sycl/sycl.hpp>

#include <memory>

#include "pool/memory_source.hpp"
#include "runtime/directory.hpp"

namespace cistern::detail {

// Everything that it hands out is entered in the process's directory under `owner`.
std::shared_ptr<core::memory_source> make_usm_source(const sycl::context& context,
                                                     const sycl::device& device, kind memory,
                                                     std::weak_ptr<pool_state> owner);

// What a share in a budget is a share of: the device's memory, or the host's.
std::size_t total_memory(const sycl::device& device, kind memory);

// The most that pools may take. Shared memory can overflow to the host.
std::size_t capacity_of(const sycl::device& device, kind memory);

}  // namespace cistern::detail
