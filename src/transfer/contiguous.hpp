// One contiguous copy, by the fastest way.
#pragma once

#include "transfer/kernels.hpp"
#include "transfer/sequence.hpp"
#include "transfer/staging.hpp"

namespace cistern::detail {

// How many threads may copy for this queue, the caller included.
std::size_t copying_threads(const queue_state& q);

// Whether a copy of this size should be staged, if exactly one of its ends is pageable.
bool is_worth_staging(const queue_state& q, std::size_t bytes);

// The runtime's own copy, unless that would leave the queue's order. May wait if an end is
// pageable.
void copy_directly(const queue_state& q, sequence& commands, const kernels::piece& p);

// Returns when the copy has finished; or, without the pinned memory to stage it, has been
// submitted.
void copy_staged(queue_state& q, sequence& commands, const kernels::piece& p, core::direction way);

}  // namespace cistern::detail
