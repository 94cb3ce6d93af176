/// @file
/// Allocating while a queue records a SYCL graph.
#pragma once

#include <cistern/export.h>
#include <cistern/queue.hpp>

#include <memory>

namespace cistern {

namespace engine {
class graph_state;
}  // namespace engine

/// Owns the blocks that a queue allocates or frees while it records a graph. Their addresses serve
/// nothing else for as long as this object, a copy of it or one of those graphs lives.
///
/// On an in-order queue, a device block that is allocated and freed in the recording serves later
/// requests in it. So allocate what you fill between replays before the recording begins.
class CISTERN_API graph_memory {
public:
  /// Make it before the recording. The queue's later recordings are its too, until a newer
  /// graph_memory takes them.
  explicit graph_memory(queue_ref q);

  /// For a further queue that records into the graph, or that replays it.
  void add(queue_ref q) const;

private:
  std::shared_ptr<engine::graph_state> state_;
};

}  // namespace cistern
