#pragma once

#include <cistern/device.hpp>
#include <cistern/kind.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pool/budget.hpp"
#include "runtime/machine.hpp"

namespace cistern::detail {

class pool_state;
class queue_state;

// What a higher layer keeps for each context, and can shrink on request.
class context_service {
public:
  virtual ~context_service() = default;
  virtual std::size_t trim() = 0;
};

// What the queues of one context on one device share.
class context_state : public std::enable_shared_from_this<context_state> {
public:
  context_state(sycl::context c, device_state& d) : context{std::move(c)}, device{d} {}

  // Null until one is set.
  [[nodiscard]] pool_state* default_pool(kind memory) const {
    return defaults_[static_cast<std::size_t>(memory) % defaults_.size()].load(
        std::memory_order_acquire);
  }

  // Makes a pool the default, unless another thread was first. Returns the default.
  pool_state& offer_default_pool(const std::shared_ptr<pool_state>& fresh);
  void replace_default_pool(const std::shared_ptr<pool_state>& replacement);

  // The state behind this context's queue_group.
  std::shared_ptr<queue_state> group();

  // The transfer engine, which `make` provides on first need.
  template <class Make>
  context_service& transfers(Make make) {
    std::call_once(made_transfers_, [&] { transfers_ = (owned_transfers_ = make()).get(); });
    return *transfers_;
  }

  // The user's pools in this context, default or not.
  [[nodiscard]] std::vector<std::shared_ptr<pool_state>> all_pools() const;

  // Releases all unused memory, waiting for pending frees. Returns the bytes.
  std::size_t trim();

  // Releases the idle memory of pools that have no block and no handle. True if all are like that,
  // and now hold nothing.
  bool release_if_unused();
  [[nodiscard]] bool has_live_blocks();

  const sycl::context context;
  device_state& device;

private:
  std::array<std::atomic<pool_state*>, 4> defaults_{};
  std::mutex mutex_;
  std::vector<std::shared_ptr<pool_state>> pools_;  // former defaults too: they may be in use
  std::weak_ptr<queue_state> group_;
  std::once_flag made_transfers_;
  std::unique_ptr<context_service> owned_transfers_;
  std::atomic<context_service*> transfers_{nullptr};
};

// One for each device that has been opened, for the life of the process.
class device_state {
public:
  device_state(sycl::device d, const machine& here, bool by_rank);

  // The context of Cistern's own queues.
  std::shared_ptr<context_state> home();
  std::shared_ptr<context_state> context_for(const sycl::context& context);

  // Null if Cistern holds nothing for it.
  std::shared_ptr<context_state> find_context(const sycl::context& context);

  // Those that no queue, block or handle refers to.
  void drop_unused_contexts();

  std::shared_ptr<queue_state> default_queue();
  void set_default_queue(const std::shared_ptr<queue_state>& replacement);

  // Bytes for a budget's text, on this device.
  [[nodiscard]] std::size_t resolve(const cistern::budget& limit, kind memory) const;

  const sycl::device device;
  const device_info info;
  const bool is_cpu = device.is_cpu();
  const bool can_stage;  // the host may fill one part of pinned memory as the device reads another
  const bool runs_library_kernels;
  const bool free_waits_for_all;  // kernels on the device
  const std::shared_ptr<core::budget> budget = std::make_shared<core::budget>();
  const std::shared_ptr<core::budget> capacity;

private:
  bool contexts_are_separate();
  std::shared_ptr<context_state> find_or_add(const sycl::context& context);  // under the lock

  const machine& machine_;
  const bool own_context_;
  std::mutex mutex_;
  std::optional<bool> separate_;
  std::mutex switching_;  // one change of the default queue at a time
  std::shared_ptr<context_state> home_;
  std::vector<std::shared_ptr<context_state>> contexts_;
  std::shared_ptr<queue_state> default_queue_;
};

}  // namespace cistern::detail
