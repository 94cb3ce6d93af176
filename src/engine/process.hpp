#pragma once

#include <list>

#include "base/guarded.hpp"
#include "base/registry.hpp"
#include "engine/debug/recording.hpp"
#include "engine/debug/scopes.hpp"
#include "engine/device_state.hpp"
#include "engine/discovery.hpp"
#include "engine/memory/adopted_usm.hpp"
#include "engine/memory/call_sites.hpp"
#include "engine/memory/directory.hpp"
#include "engine/queues/queue_cache.hpp"
#include "engine/queues/queue_set.hpp"
#include "engine/transfer/pinned_ranges.hpp"

namespace cistern::engine {

// Everything that Cistern keeps for the whole process, and the order in which that is wound up.
//
// It is never destroyed, since a user's static objects may need it at any point of exit. Making it
// touches no runtime. Thread-safe.
class process {
public:
  static process& get();

  // ---- Devices

  // By a string such as "gpu:rank". Without a `rank`, that comes from the environment.
  device_state& open(std::string_view resource, std::optional<std::size_t> rank = std::nullopt);
  // The same among some devices.
  device_state& open(const machine& among, std::string_view resource,
                     std::optional<std::size_t> rank);
  // With `by_rank`, and unless the device is open already, its context spans no other device.
  device_state& open(core::device_api& d, bool by_rank = false);

  // ---- Contexts

  std::shared_ptr<context_state> context_for(const std::shared_ptr<core::context_api>& context) {
    return open(context->owner()).context_for(context);
  }
  // The same for a sycl::context and a sycl::device.
  std::shared_ptr<context_state> context_for(const void* context, const void* device);
  // The program's queues in an address space, as far as it has named them.
  std::shared_ptr<queue_set> queues_in(std::size_t address_space);
  // Lets go of the queues that the program has dropped, and then of the contexts that nothing uses.
  void drop_unused();
  // Trims the pools of a sycl::context, lets go of its queues, and then does as drop_unused().
  std::size_t release_pools(const void* context);

  // ---- Check mode

  // Prints a finding, and keeps it for check_memory().
  void report_finding(const std::string& finding);
  // Inspects every block now, and returns the findings since the last call.
  std::vector<std::string> check_memory();
  // Whether anybody would read the line that made an allocation.
  [[nodiscard]] bool wants_call_sites();

  // ---- The end

  // Call once the runtime has registered its own exit handlers, so that ours runs before them.
  void arrange_shutdown();
  // After every static destructor.
  void finish();

  discovery hardware;
  queue_cache queues;
  directory addresses;
  adopted_usm adopted_blocks;
  call_sites sites;
  pinned_ranges pins;
  recording trace;
  open_scopes scopes;
  core::registry<resource> pools;
  core::registry<core::stream> streams;
  std::atomic<unsigned> checking_pools{0};
  core::guarded<std::optional<transfer_options>> transfer_settings;

private:
  process() = default;
  std::vector<device_state*> open_devices();
  void shut_down();

  core::guarded<std::list<device_state>> devices_;
  core::guarded<std::map<std::size_t, std::shared_ptr<queue_set>>> queue_sets_;
  core::guarded<std::vector<std::string>> findings_;
  std::once_flag arranged_;
};

}  // namespace cistern::engine
