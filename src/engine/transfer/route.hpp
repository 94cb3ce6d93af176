// The way that one contiguous copy takes. It is chosen once, and then followed.
#pragma once

#include "engine/transfer/crossing.hpp"

namespace cistern::engine {

struct route {
  enum class by : std::uint8_t {
    nothing,   // the ends are the same
    runtime,   // the stream's own copy
    bounce,    // through the context's bounce buffer
    staging,   // through the context's ring of pinned memory
    crossing,  // between contexts or devices
  };

  by means = by::runtime;
  core::direction way = core::direction::upload;  // of a copy that has a pageable end
  std::shared_ptr<const crossing> across{};
};

route route_between(queue_state& q, const endpoint& from, const endpoint& to, completion done);
// For a copy that is known to be between pageable memory and USM.
route route_for_pageable(const queue_state& q, const core::byte_copy& what, core::direction way);

// Makes the copy. It blocks if it is staged. One that did not bounce is the runtime's.
void run(queue_state& q, sequence& commands, const core::byte_copy& what, const route& how);

// Returns when the copy has finished. False, with nothing copied, if no memory can be pinned.
bool copy_staged(queue_state& q, sequence& commands, core::direction way,
                 const core::strided& pageable, const core::strided& device);

// How many threads may copy for this queue, the caller included.
std::size_t copying_threads(const queue_state& q, const transfer_options& limits);

}  // namespace cistern::engine
