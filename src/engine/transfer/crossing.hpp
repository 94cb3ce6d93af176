// A plain copy that has an end in another context, or on another device, than its queue.
#pragma once

#include "engine/transfer/endpoint.hpp"

namespace cistern::engine {

// It follows the work so far on both blocks' queues, and the queue's later work follows it.
class crossing {
public:
  // Chooses the way, and declares the queue on the foreign blocks.
  crossing(queue_state& q, const endpoint& from, const endpoint& to, completion done);

  // Whether it is one copy of a runtime's, and does not pass through the relay.
  [[nodiscard]] bool is_direct() const { return reader_ == writer_; }

  // `q` is any queue of the same context as the constructor's.
  void run(queue_state& q, sequence& commands, const core::byte_copy& what) const;

private:
  void run_pageable(const core::byte_copy& what) const;
  void run_to_the_end(const core::byte_copy& what) const;
  // On the service queues. Without `after`, the caller is going to wait, and so this may block.
  core::marker_ptr submit(const core::byte_copy& what, core::marker* after) const;

  // The contexts whose queues read the source and write the destination.
  std::shared_ptr<context_state> reader_;
  std::shared_ptr<context_state> writer_;
  std::optional<core::direction> pageable_;  // the way of a copy that has such an end
  core::dependencies earlier_;               // the work on the blocks, other than the queue's own
  const queue_state* const planned_for_;
  const bool blocks_;
};

}  // namespace cistern::engine
