// The ways to the host of a pool that sleeps, and of blocks that spill.
#pragma once

#include <memory>

#include "pool/spill/spiller.hpp"
#include "runtime/pool_state.hpp"

namespace cistern::transfer {

// Pinning is ten times slower than the link, so `host` is pageable, and the copies are staged.
std::unique_ptr<core::sleep_store> make_sleep_store(detail::pool_state& device,
                                                    std::shared_ptr<detail::pool_state> host);

std::unique_ptr<core::spiller::link> make_spill_link(std::shared_ptr<detail::pool_state> device,
                                                     std::shared_ptr<detail::pool_state> pinned);

}  // namespace cistern::transfer
