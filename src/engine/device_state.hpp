#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/context_state.hpp"
#include "engine/machine.hpp"
#include "engine/memory/device_memory.hpp"
#include "engine/memory/memory_gauge.hpp"
#include "engine/transfer/background.hpp"

namespace cistern::engine {

// A device that has been opened: its contexts, its default queue and its memory. It outlives
// everything that is made on it. Thread-safe.
class device_state {
  const std::shared_ptr<device_memory> owned_memory_;

public:
  // With `by_rank`, the context of Cistern's own queues spans no other device. A `twin` is the
  // same card through another runtime or backend, and the two have one device_memory.
  device_state(core::device_api& d, const machine& here, bool by_rank = false,
               device_state* twin = nullptr);

  // Python's frameworks name a SYCL device without a context, and mean the platform's. After this
  // call, the devices that are opened take that one too, unless CISTERN_CONTEXT says otherwise.
  static void share_contexts_with_frameworks();
  [[nodiscard]] bool is_known_to_frameworks(const context_state& context);

  // The context of Cistern's own queues.
  std::shared_ptr<context_state> home();
  std::shared_ptr<context_state> context_for(const std::shared_ptr<core::context_api>& context);
  [[nodiscard]] std::vector<std::shared_ptr<context_state>> contexts();
  // Lets go of those that no queue, block or handle refers to.
  void drop_unused_contexts();

  std::shared_ptr<queue_state> default_queue();
  void set_default_queue(const std::shared_ptr<queue_state>& replacement);

  // The bytes that a budget for memory of this kind stands for.
  [[nodiscard]] std::size_t resolve(const budget& limit, kind of) const;
  void set_budget(const budget& limit) { memory.set_budget(resolve(limit, kind::device)); }
  [[nodiscard]] std::optional<std::size_t> free_bytes() const;

  // Whether another runtime leads to this very driver and card. Pointers are then valid in both.
  [[nodiscard]] bool is_reached_also_as(const device_state& other) const {
    return &memory == &other.memory && info.backend == other.info.backend &&
           info.runtime != other.info.runtime;
  }

  core::device_api& api;
  const core::device_facts& facts = api.facts();
  const device_info info;
  const bool is_cpu = facts.is_cpu();
  device_memory& memory = *owned_memory_;
  const std::shared_ptr<memory_gauge> gauge =
      std::make_shared<memory_gauge>(api, memory.capacity_for(kind::device));

private:
  std::shared_ptr<context_state> find(const core::context_api& context);  // under the lock

  const std::size_t devices_alike_;
  const bool own_context_;
  std::atomic<std::size_t> usual_address_space_{0};  // until it is known
  std::mutex mutex_;
  std::mutex switching_;  // one change of the default queue at a time
  std::vector<std::shared_ptr<context_state>> contexts_;
  std::shared_ptr<context_state> home_;
  std::shared_ptr<queue_state> default_queue_;

public:
  background_copier background;  // last, so that its copies end before the rest goes
};

}  // namespace cistern::engine
