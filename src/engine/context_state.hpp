#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "device/device.hpp"
#include "engine/transfer/bounce_buffer.hpp"
#include "engine/transfer/pinned_source.hpp"
#include "engine/transfer/relay.hpp"

namespace cistern::engine {

class device_state;
class queue_state;
class resource;

// What the queues of one context on one device share. The program's queues and its own pools keep
// it alive. Its default pools and its service queues belong to it, and do not. Thread-safe.
class context_state : public std::enable_shared_from_this<context_state> {
  const std::shared_ptr<core::context_api> owned_api_;

public:
  context_state(std::shared_ptr<core::context_api> context, device_state& on);
  ~context_state();

  // Null until one is made.
  [[nodiscard]] resource* existing_default_pool(kind memory) const {
    return defaults_[static_cast<std::size_t>(memory) % defaults_.size()].load(
        std::memory_order_acquire);
  }
  resource& default_pool(kind memory) {
    resource* const existing = memory <= kind::host ? existing_default_pool(memory) : nullptr;
    return existing != nullptr ? *existing : make_default_pool(memory);
  }
  // The former default stays, for its blocks.
  void replace_default_pool(const std::shared_ptr<resource>& replacement);
  // The pool for blocks that queues unknown to Cistern will use.
  resource& pool_for_unknown_queues(kind memory);

  // The driver's memory of a kind. The handle keeps the driver's context alive.
  [[nodiscard]] std::shared_ptr<core::memory_source> source(kind memory) const {
    return {owned_api_, &api.source(memory)};
  }

  // The state behind this context's queue_group.
  std::shared_ptr<queue_state> group();

  // The queues for the engine's own copies. Work on `general` never waits for another queue, so
  // waiting for it is brief. Spilled blocks, and copies between devices, come in and go out on the
  // other two.
  enum class service : std::uint8_t { general, inbound, outbound };
  queue_state& service_queue(service which = service::general);

  // Releases all unused memory, waiting for pending frees. Returns the bytes.
  std::size_t trim();
  // Releases the idle memory of its pools that have no block and no handle. True if all are like
  // that, and now hold nothing.
  bool release_if_unused();
  [[nodiscard]] bool has_live_blocks();

  core::context_api& api = *owned_api_;
  device_state& device;
  const std::size_t address_space = api.address_space();
  pinned_source pinned{api};
  bounce_buffer bounce{pinned};
  stager staging{api, pinned};
  stager file_staging{api, pinned};  // apart, so that a slow disk holds up no other copy
  relay relaying{api};

private:
  using slot = std::atomic<resource*>;

  resource& make_default_pool(kind memory);
  resource& keep_unless_raced(slot& place, const std::shared_ptr<resource>& fresh);

  std::array<slot, 4> defaults_{};
  std::array<slot, 4> for_unknown_queues_{};
  std::mutex mutex_;
  std::weak_ptr<queue_state> group_;
  std::array<std::once_flag, 3> made_service_;
  std::array<std::shared_ptr<queue_state>, 3> services_;
  std::vector<std::shared_ptr<resource>> pools_;  // all of the above, and former defaults
};

}  // namespace cistern::engine
