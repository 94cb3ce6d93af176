#include "replay/device_replay.hpp"

#include "replay/peers.hpp"
#include "replay/pool_targets.hpp"

namespace cistern::cli {
namespace {

core::replay_result replay_with(target& allocator, const core::trace& t, const device_replay& how) {
  if (how.verify) return verified(allocator, t.slots + 1)->replay(t, how.options);
  if (!how.busy) return allocator.replay(t, how.options);

  core::replay_options options = how.options;
  options.time_the_wait = true;
  return on_busy_device(allocator)->replay(t, options);
}

// On fresh pools. Device and shared memory share a budget, as in a program. For the kernels that
// verify, host memory is replayed as pinned.
core::replay_result replay_on_pools(const core::trace& t, replay_setting& in,
                                    const device_replay& how) {
  pool_options options{.budget = how.budget};
  if (how.virtual_backing)
    options.backing = *how.virtual_backing ? backing::virtual_memory : backing::slabs;
  if (how.verify) in.host_kind = kind::pinned;
  in.pools.push_back(make_pool(in.on, options));
  for (const kind memory : {kind::pinned, kind::shared, kind::host}) {
    if (!t.has_kind[static_cast<std::size_t>(memory)]) continue;
    in.pools.push_back(make_pool(in.on, {}, memory == kind::host ? in.host_kind : memory));
    if (memory == kind::shared && !how.budget.empty()) in.on.set_budget(how.budget);
  }
  const as_default_pools for_now{in};
  return replay_with(*usual_interface(in), t, how);
}

std::unique_ptr<target> peer_for(std::string_view name, const replay_setting& in, bool busy) {
  std::unique_ptr<target> peer = make_peer(name, in);
  return peer && (peer->is_queue_ordered() || !busy) ? std::move(peer) : nullptr;
}

}  // namespace

std::vector<std::string> available_allocators(const std::string& resource, bool busy) {
  const replay_setting in{engine::process::get().open(resource), 1};
  std::vector<std::string> names{"pool"};
  for (const char* name : {"rmm", "cuda-async", "umf", "sycl-async", "sycl", "cuda"}) {
    if (peer_for(name, in, busy)) names.emplace_back(name);
  }
  return names;
}

core::replay_result replay_on_device(const core::trace& t, const device_replay& how) {
  replay_setting in{engine::process::get().open(how.device), t.streams};
  if (how.allocator == "pool") return replay_on_pools(t, in, how);
  if (const auto peer = peer_for(how.allocator, in, how.busy)) return replay_with(*peer, t, how);
  throw invalid_argument{fmt::format("the allocator {} is not available in this build on {}{}",
                                     how.allocator, in.on.info.name,
                                     how.busy ? ", or is not queue-ordered as --busy needs" : "")};
}

}  // namespace cistern::cli
