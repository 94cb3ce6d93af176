#pragma once

#include <cistern/transfer.hpp>

#include <memory>
#include <mutex>
#include <span>

#include "runtime/pool_state.hpp"
#include "transfer/staging.hpp"

namespace cistern::detail {

// The pinned memory, queue and threads through which one context's pageable data passes.
class engine {
public:
  explicit engine(context_state& home);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine();

  static engine& of(const queue_state& q);

  // Needs no lease.
  void rouse(std::size_t threads) { crew_.rouse(threads); }

  // Exclusive use of the engine and of a block of its pinned memory, which is freed in the order of
  // the queue. Wait for the queue's earlier work first, so that others are not held up by it.
  class lease {
  public:
    lease(queue_state& q, std::size_t bytes, std::size_t limit);
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;
    ~lease();

    [[nodiscard]] std::span<std::byte> pinned() const { return pinned_; }
    [[nodiscard]] core::crew& helpers() const { return engine_.crew_; }

    // Returns when the copy has finished.
    void stage(const core::staged_copy& copy, std::size_t threads);

  private:
    queue_state& queue_;
    engine& engine_;
    std::lock_guard<std::mutex> lock_;
    std::span<std::byte> pinned_;
  };

private:
  class queue_link;

  context_state& home_;
  std::mutex mutex_;
  std::shared_ptr<pool_state> pinned_;
  std::unique_ptr<queue_link> link_;
  core::crew crew_;
};

}  // namespace cistern::detail
