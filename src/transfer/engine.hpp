#pragma once

#include <cistern/transfer.hpp>

#include <memory>
#include <mutex>
#include <optional>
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

  // Exclusive use of the engine and of a block of its pinned memory. Wait for the queue's earlier
  // work first, so that others are not held up by it.
  class lease {
  public:
    lease(const queue_state& q, std::size_t bytes, std::size_t limit);
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;
    ~lease();

    [[nodiscard]] std::span<std::byte> pinned() const { return pinned_; }
    [[nodiscard]] core::crew& helpers() const { return engine_.crew_; }

    // The block outlives the lease until this command has finished.
    void keep_until(const sycl::event& command) { last_use_ = command; }

    // Returns when the copy has finished.
    void stage(const core::staged_copy& copy, std::size_t threads);

  private:
    engine& engine_;
    std::lock_guard<std::mutex> lock_;
    std::span<std::byte> pinned_;
    std::optional<sycl::event> last_use_;
  };

private:
  class queue_link;

  context_state& home_;
  std::mutex mutex_;
  std::shared_ptr<pool_state> pinned_;
  // Of no queue: a block freed in a queue's order would also wait for that queue's later kernels.
  core::lane& lane_;
  std::unique_ptr<queue_link> link_;
  core::crew crew_;
};

}  // namespace cistern::detail
