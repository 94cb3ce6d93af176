// What lasts as long as a card's primary context. The driver's one lock covers it.
#pragma once

#include "stand_in_cuda/model.hpp"

namespace stand_in {

// Whether a card has enabled access to another's allocations.
bool has_peer_access(const CUctx_st& card, const CUctx_st& peer);

// The parts of a reset.
void destroy_streams_of(const CUctx_st& card);
void free_allocations_of(CUctx_st& card);

}  // namespace stand_in
