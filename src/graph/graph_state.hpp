#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "pool/graph_blocks.hpp"
#include "runtime/pool_state.hpp"

namespace cistern::detail {

// What is behind a graph_memory. Thread-safe.
class graph_state final : public graph_owner, public std::enable_shared_from_this<graph_state> {
public:
  explicit graph_state(const queue_state& first)
      : allocating_{queue_state::create(first.home, {})} {}
  graph_state(const graph_state&) = delete;
  graph_state& operator=(const graph_state&) = delete;
  ~graph_state() override;

  void add(queue_state& q);

  void* allocate(pool_state& pool, queue_state& q, std::size_t bytes,
                 const allocation_options& options, effort how) override;
  void deallocate(pool_state& pool, queue_state& q, core::address start) override;

private:
  core::graph_blocks& blocks_in(pool_state& pool);

  // A queue that records can neither be asked how far it is, nor wait for another.
  const std::shared_ptr<queue_state> allocating_;
  const std::shared_ptr<core::graph_queues> replaying_ = std::make_shared<core::graph_queues>();

  std::mutex mutex_;
  std::vector<std::shared_ptr<queue_state>> queues_;
  std::map<std::shared_ptr<pool_state>, core::graph_blocks> blocks_;
};

}  // namespace cistern::detail
