#pragma once

#include <map>
#include <set>

#include "base/guarded.hpp"
#include "engine/memory/resource.hpp"

namespace cistern::engine {

// What a graph_memory is a handle to. It holds the blocks that its queues allocate or free while
// they record. A block that the graph both allocated and freed serves its later requests on that
// queue, since every replay repeats the same order. Thread-safe.
class graph_state : public std::enable_shared_from_this<graph_state> {
public:
  static std::shared_ptr<graph_state> create(queue_state& first);
  explicit graph_state(std::shared_ptr<context_state> home);
  graph_state(const graph_state&) = delete;
  graph_state& operator=(const graph_state&) = delete;
  ~graph_state();

  // For a further queue that records into the graph, or that replays it.
  void add(queue_state& q);

  void* allocate(resource& pool, queue_state& q, std::size_t bytes,
                 const allocation_options& options, effort how);
  void deallocate(resource& pool, queue_state& q, core::address start);
  // Whether the graph holds the block, and no queue but `q` has used it.
  [[nodiscard]] bool is_used_only_by(resource& pool, const queue_state& q, core::address start);

private:
  struct kept_block {
    std::shared_ptr<resource> pool;
    std::size_t bytes = 0;
    const queue_state* reusable_on = nullptr;
  };

  kept_block& keep(resource& pool, core::address start);
  bool has_one_user(resource& pool, const queue_state& q, core::address start) const;

  const std::shared_ptr<context_state> home_;
  const std::shared_ptr<core::guarded<std::vector<timeline_ptr>>> replaying_;
  // Stands for all those queues as a user of each block, since any of them may replay the graph.
  const timeline_ptr replays_;

  std::mutex mutex_;
  std::vector<std::shared_ptr<queue_state>> queues_;
  // Those that its queues have recorded. Its blocks are held until these are gone too.
  std::set<std::weak_ptr<const void>, std::owner_less<>> graphs_;
  std::map<core::address, kept_block> kept_;
  // The freed ones that may be used again, by pool and queue, and then by size.
  std::map<std::pair<const resource*, const queue_state*>,
           std::multimap<std::size_t, core::address>>
      spare_;
};

}  // namespace cistern::engine
