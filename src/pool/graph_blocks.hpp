#pragma once

#include <map>

#include "pool/pool.hpp"
#include "pool/request.hpp"

namespace cistern::core {

// The blocks of one pool that a graph was recorded with. A block that it both allocated and freed
// serves its later requests on that queue, since every replay repeats the same order.
class graph_blocks {
public:
  graph_blocks(pool& owner, std::shared_ptr<graph_queues> queues)
      : pool_{owner}, queues_{std::move(queues)} {
    owner.graphs.add(queues_);
  }

  // 0 if no such block fits. The request must be one for queue order.
  address reuse(const timeline& queue, request r) {
    auto& sizes = spare_[queue.id()];
    for (auto spare = sizes.lower_bound(r.bytes); spare != sizes.end(); ++spare) {
      if (spare->second % r.alignment() == 0 && pool_.retained.revive(spare->second))
        return sizes.extract(spare).mapped();
    }
    return 0;
  }

  // Keeps a new, idle block, which `queue` is about to use.
  void add(const std::shared_ptr<timeline>& queue, range block, bool queue_order) {
    pool_.declare(queue, block.start);
    keep(block.start) = {block.size, queue_order && queue->in_order() ? queue->id() : 0};
  }

  // Keeps a live block that is freed during the recording, whenever it was allocated.
  void free(const timeline& queue, address start) {
    const origin made = keep(start);
    pool_.retained.defer_free(start, {});
    if (made.queue == queue.id() && pool_.count_users(start) == 1)
      spare_[queue.id()].emplace(made.bytes, start);
  }

  // Calls free(start, work) for each block that nobody needs any more.
  template <class Free>
  void let_go(Free free) {
    const dependencies replays = queues_->replays();
    spare_.clear();
    while (!kept_.empty()) {
      const address start = kept_.extract(kept_.begin()).key();
      if (auto work = pool_.retained.let_go(start, replays)) free(start, std::move(*work));
    }
  }

private:
  struct origin {
    std::size_t bytes = 0;
    std::uint64_t queue = 0;  // on which it may be used again, if any
  };

  origin& keep(address start) {
    const auto [entry, is_new] = kept_.try_emplace(start);
    if (is_new) pool_.retain(start);
    return entry->second;
  }

  pool& pool_;
  const std::shared_ptr<graph_queues> queues_;
  std::map<address, origin> kept_;
  std::map<std::uint64_t, std::multimap<std::size_t, address>> spare_;  // by queue, then size
};

}  // namespace cistern::core
