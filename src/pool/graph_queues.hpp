#pragma once

#include "base/registry.hpp"
#include "order/dependencies.hpp"

namespace cistern::core {

// The queues that may replay one graph, and so use its blocks without being declared on them.
// Thread-safe.
class graph_queues {
public:
  void add(const std::shared_ptr<timeline>& queue) { queues_.add(queue); }

  // Every replay so far.
  [[nodiscard]] dependencies replays() const {
    dependencies work;
    for (const auto& queue : queues_.alive()) work.add(queue, queue->now());
    return work;
  }

private:
  registry<timeline> queues_;
};

}  // namespace cistern::core
