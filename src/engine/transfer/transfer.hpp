// Copies and fills on a queue. Each has the rules of its namesake in <cistern/transfer.hpp>.
// `after` stands for the events to follow, and is null if there are none.
#pragma once

#include <cistern/region.hpp>

#include <future>

#include "engine/transfer/sequence.hpp"

namespace cistern::engine {

using untyped::box_piece;
using untyped::completion;
using untyped::piece;
using untyped::region;

submitted copy(queue_state& q, const piece& p, core::marker_ptr after, completion done);
submitted copy_box(queue_state& q, const box_piece& p, core::marker_ptr after, completion done);
submitted copy_batch(queue_state& q, std::span<const piece> pieces, core::marker_ptr after);
submitted fill(queue_state& q, region to, std::span<const std::byte> value, core::marker_ptr after);
submitted prefetch(queue_state& q, region memory, core::marker_ptr after);

// Of one range or a batch.
std::future<void> copy_in_background(queue_state& q, std::span<const piece> pieces,
                                     const core::marker_ptr& after);

// Returns what to unpin, or null for nothing.
const void* pin(queue_state& q, region memory);
void unpin(queue_state& q, const void* start);

}  // namespace cistern::engine
