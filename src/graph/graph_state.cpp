#include "graph/graph_state.hpp"

#include <bit>

namespace cistern::detail {

graph_state::~graph_state() {
  for (const auto& q : queues_) q->forget_dead_graph_owners();
  try {
    for (auto& [pool, blocks] : blocks_) {
      blocks.let_go([&, &from = *pool](core::address start, core::dependencies work) {
        from.top().deallocate(*allocating_, start, core::timeline_of(std::move(work)));
      });
    }
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

void graph_state::add(queue_state& q) {
  if (q.group) throw invalid_argument{"a queue_group records nothing; give the queue that does"};
  if (q.home != allocating_->home)
    throw context_mismatch{"the queues of a graph must share a device and a context"};
  // What the queue has freed so far can serve the graph only if it is known to be idle.
  q.order->mark_now();
  replaying_->add(q.order);
  q.add_graph_owner(weak_from_this());
  const std::lock_guard lock{mutex_};
  queues_.push_back(q.shared_from_this());
}

void* graph_state::allocate(pool_state& pool, queue_state& q, std::size_t bytes,
                            const allocation_options& options, effort how) {
  const bool queue_order = pool.wants_queue_order(options);
  std::unique_lock lock{mutex_};
  if (queue_order) {
    const core::request r{bytes, static_cast<std::uint8_t>(std::countr_zero(options.alignment))};
    if (const core::address spare = blocks_in(pool).reuse(*q.order, r))
      return core::pointer_to(spare);
  }
  lock.unlock();

  allocation_options idle = options;
  idle.ready = readiness::idle;
  void* const fresh = pool.allocate(*allocating_, bytes, idle, how);
  lock.lock();
  if (fresh != nullptr) blocks_in(pool).add(q.order, {core::address_of(fresh), bytes}, queue_order);
  return fresh;
}

void graph_state::deallocate(pool_state& pool, queue_state& q, core::address start) {
  const std::lock_guard lock{mutex_};
  blocks_in(pool).free(*q.order, start);
}

core::graph_blocks& graph_state::blocks_in(pool_state& pool) {
  return blocks_.try_emplace(pool.shared_from_this(), pool.blocks(), replaying_).first->second;
}

}  // namespace cistern::detail
