#include "engine/memory/graph_state.hpp"

namespace cistern::engine {

std::shared_ptr<graph_state> graph_state::create(queue_state& first) {
  core::require_unforked();
  auto state = core::make_fork_safe<graph_state>(first.home);
  state->add(first);
  return state;
}

graph_state::graph_state(std::shared_ptr<context_state> home)
    : home_{std::move(home)},
      replaying_{std::make_shared<core::guarded<std::vector<timeline_ptr>>>()},
      replays_{core::joint_timeline([queues = replaying_] {
        core::dependencies work;
        for (const timeline_ptr& q : queues->copy()) work.add(q, q->now());
        return work;
      })} {}

graph_state::~graph_state() {
  for (const auto& q : queues_) q->forget_dead_graph_memory();
  const auto graphs_are_gone = [graphs = graphs_] {
    return std::ranges::all_of(graphs, [](const auto& graph) { return graph.expired(); });
  };
  for (const auto& entry : kept_)
    core::warn_on_failure(
        [&] { entry.second.pool->holds.let_go_when(entry.first, graphs_are_gone); });
}

void graph_state::add(queue_state& q) {
  core::require_unforked();
  if (q.group) throw invalid_argument{"a queue_group records nothing; give the queue that does"};
  if (q.home != home_)
    throw context_mismatch{"the queues of a graph must share a device and a context"};
  // What the queue has freed so far can serve the graph only if it is known to be idle.
  q.order->mark_now();
  replaying_->with([&](auto& queues) { queues.push_back(q.order); });
  q.add_graph_memory(weak_from_this());
  const std::lock_guard lock{mutex_};
  queues_.push_back(q.shared_from_this());
}

void* graph_state::allocate(resource& pool, queue_state& q, std::size_t bytes,
                            const allocation_options& options, effort how) {
  const bool is_reusable = pool.wants_queue_order(options) && q.order->in_order();
  std::unique_lock lock{mutex_};
  graphs_.insert(q.stream->graph());
  auto& spares = spare_[{&pool, &q}];
  for (auto spare = spares.lower_bound(bytes); is_reusable && spare != spares.end(); ++spare) {
    if (spare->second % options.alignment == 0 && pool.holds.revive(spare->second))
      return core::pointer_to(spares.extract(spare).mapped());
  }
  lock.unlock();

  // A queue that records can neither be asked how far it is nor wait for another, so a new block
  // is idle, and comes through a queue that can.
  allocation_options idle = options;
  idle.ready = readiness::idle;
  void* const fresh = pool.allocate(home_->service_queue(), bytes, idle, how);
  if (fresh == nullptr) return nullptr;
  pool.blocks().live.declare(q.order, core::address_of(fresh));
  lock.lock();
  kept_block& kept = keep(pool, core::address_of(fresh));
  kept.bytes = bytes;
  kept.reusable_on = is_reusable ? &q : nullptr;
  return fresh;
}

void graph_state::deallocate(resource& pool, queue_state& q, core::address start) {
  const std::lock_guard lock{mutex_};
  graphs_.insert(q.stream->graph());
  const kept_block& kept = keep(pool, start);
  if (kept.reusable_on == &q && has_one_user(pool, q, start))
    spare_[{&pool, &q}].emplace(kept.bytes, start);
  pool.holds.defer_free(q, start);
}

bool graph_state::is_used_only_by(resource& pool, const queue_state& q, core::address start) {
  const std::lock_guard lock{mutex_};
  return kept_.contains(start) && has_one_user(pool, q, start);
}

bool graph_state::has_one_user(resource& pool, const queue_state& q, core::address start) const {
  const auto block = pool.blocks().live.describe(start);
  return std::ranges::all_of(block->record.users,
                             [&](const auto& user) { return user == q.order || user == replays_; });
}

graph_state::kept_block& graph_state::keep(resource& pool, core::address start) {
  const auto [entry, is_new] = kept_.try_emplace(start, kept_block{pool.shared_from_this()});
  if (is_new) {
    pool.holds.hold(start);
    pool.blocks().live.edit(start, [&](core::block_record& record) { record.add_user(replays_); });
  }
  return entry->second;
}

}  // namespace cistern::engine
