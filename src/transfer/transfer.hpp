// Copies and fills on a queue. Each has the rules of its namesake in the public headers, and may
// throw what SYCL throws.
#pragma once

#include <cistern/transfer.hpp>

#include "backend/backend.hpp"
#include "runtime/queue_state.hpp"

namespace cistern::transfer {

using detail::queue_state;
using untyped::completion;
using untyped::piece;
using untyped::region;
namespace backend = detail::backend;

event copy(queue_state& q, const piece& p, const event_list& after, completion done);
event copy_box(queue_state& q, const untyped::box_piece& p, const event_list& after,
               completion done);
event copy_batch(queue_state& q, std::span<const piece> pieces, const event_list& after);
event fill(queue_state& q, region to, std::span<const std::byte> value, const event_list& after);
event prefetch(queue_state& q, region memory, const event_list& after);

std::future<void> copy_in_background(queue_state& q, std::vector<piece> pieces,
                                     const event_list& after);

// These throw what the copy would throw before it began, and declare the queue.
void check_copy(queue_state& q, const piece& p);
void check_batch(queue_state& q, std::span<const piece> pieces);

// Returns what to unpin, or null for nothing.
const void* pin(queue_state& q, region memory);
void unpin(queue_state& q, const void* start);

}  // namespace cistern::transfer
