/// @file
/// For code that frees a block without knowing which of its queues used it.
#pragma once

#include <cistern/export.h>
#include <cistern/queue.hpp>

namespace cistern {

/// The queues of one context that may use any block, undeclared. It stands wherever a queue does.
/// A block allocated on it is idle. One freed on it, without blocking, is reused only after the
/// work so far on every member. A transfer on it first waits for them all.
///
/// A context has one list of members, which all its groups share. Thread-safe.
class CISTERN_API queue_group {
public:
  /// Allocates on this device of the context.
  queue_group(const sycl::context& context, const sycl::device& on);

  /// Allocates on the queue's device, and adds the queue.
  explicit queue_group(queue_ref member);

  /// Call before the queue uses a block.
  /// @throws context_mismatch if the queue is of another context.
  void add(queue_ref member) const;

  /// Its work so far is still waited for. Under DPC++, a member that the program has dropped leaves
  /// by itself.
  void remove(queue_ref member) const;

  /// Blocks until the work so far on every member has finished.
  void wait() const { queue_.wait(); }

  /// A handle that stands for the group, for a buffer or an allocator.
  [[nodiscard]] const queue& as_queue() const noexcept { return queue_; }
  /// So that a function that takes a queue takes a group too.
  operator queue_ref() const noexcept { return queue_; }

private:
  queue queue_;
};

}  // namespace cistern
