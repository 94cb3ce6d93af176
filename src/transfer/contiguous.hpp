// One copy with a pageable end or none, by the fastest route.
#pragma once

#include "transfer/kernels.hpp"
#include "transfer/sequence.hpp"
#include "transfer/staging.hpp"

namespace cistern::transfer {

// How many threads may copy for this queue, the caller included.
std::size_t copying_threads(const queue_state& q, const transfer_options& limits);

// The runtime's own copy, unless that would leave the queue's order. May wait if an end is
// pageable.
void copy_directly(const queue_state& q, sequence& commands, const kernel_set::piece& p);

// Whether a copy of this size might not go direct, if it has a pageable end.
bool may_be_staged(const queue_state& q, const kernel_set::piece& p);

// Between pageable memory and USM: direct or staged.
void copy_pageable(queue_state& q, sequence& commands, const kernel_set::piece& p,
                   core::direction way);

// Returns when the copy has finished. False, with nothing copied, if no memory can be pinned for
// it.
bool copy_staged(queue_state& q, sequence& commands, core::direction way,
                 const core::strided& pageable, const core::strided& device);

}  // namespace cistern::transfer
