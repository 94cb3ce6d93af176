// Peer access, and resetting a card.
#include "stand_in_cuda/contexts.hpp"

#include <set>

namespace stand_in {
namespace {

struct context_state {
  std::set<std::pair<int, int>> peer_access;  // from one card to another
  std::array<unsigned, card_count> resets{};
};

context_state& contexts() {
  static auto* const only = new context_state;
  return *only;
}

}  // namespace

bool has_peer_access(const CUctx_st& card, const CUctx_st& peer) {
  return contexts().peer_access.contains({card.ordinal, peer.ordinal});
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return call(__func__, [&] {
    const int card = current_card().ordinal;
    require(flags == 0);
    require(peer->is_open && peer->ordinal != card, CUDA_ERROR_INVALID_CONTEXT);
    require(have_a_path(card, peer->ordinal), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    require(contexts().peer_access.emplace(card, peer->ordinal).second,
            CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return call(__func__, [&] {
    require(context->is_open, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    *id = 1 + context->ordinal + card_count * contexts().resets[context->ordinal];
  });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice ordinal) {
  return call(__func__, [&] {
    CUctx_st& card = card_at(ordinal);
    card.gpu.commands.run_all();
    destroy_streams_of(card);
    free_allocations_of(card);
    std::erase_if(contexts().peer_access, [&](const auto& cards) {
      return cards.first == ordinal || cards.second == ordinal;
    });
    ++contexts().resets[ordinal];
    card.is_open = false;
  });
}
