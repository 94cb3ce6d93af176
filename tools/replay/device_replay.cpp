#include "replay/device_replay.hpp"

#include "replay/busy.hpp"
#include "replay/peers.hpp"
#include "replay/verifier.hpp"

namespace cistern::cli {
namespace {

template <class Target>
core::replay_result replay_with(Target&& target, const core::trace& t, const stream_queues& queues,
                                const device_replay& how) {
  if (how.verify) {
    verified<Target> checked{target, queues, t.slots + 1};
    return core::replay(t, checked, how.options);
  }
  if (!how.busy) return core::replay(t, target, how.options);
  on_busy_device<Target> busy{target, queues};
  core::replay_options options = how.options;
  options.time_the_wait = true;
  return core::replay(t, busy, options);
}

// Puts the default pools back at its end, which also trims those that stood in for them.
class default_pools_kept {
public:
  default_pools_kept(const device& on, const std::vector<pool>& stand_ins) {
    for (const pool& p : stand_ins) former_.push_back(default_pool(on, p.memory_kind()));
  }
  default_pools_kept(const default_pools_kept&) = delete;
  default_pools_kept& operator=(const default_pools_kept&) = delete;

  ~default_pools_kept() {
    try {
      for (const pool& p : former_) set_default_pool(p);
    } catch (const std::exception& failure) {
      core::warn(failure.what());
    }
  }

private:
  std::vector<pool> former_;
};

// Device and shared memory share a budget, as in a program.
core::replay_result replay_on_pools(const core::trace& t, const stream_queues& queues,
                                    const device& on, const device_replay& how) {
  pool_options options{.budget = how.budget};
  if (how.virtual_backing)
    options.backing = *how.virtual_backing ? backing::virtual_memory : backing::slabs;
  std::vector<pool> fresh{pool{on, kind::device, options}};
  for (const kind memory : {kind::pinned, kind::shared, kind::host}) {
    if (!t.has_kind[static_cast<std::size_t>(memory)]) continue;
    fresh.emplace_back(on, how.verify && memory == kind::host ? kind::pinned : memory);
    if (memory == kind::shared && !how.budget.empty()) on.set_budget(how.budget);
  }
  const default_pools_kept former{on, fresh};
  return replay_with(pool_target{queues, fresh, how.verify}, t, queues, how);
}

}  // namespace

std::string device_name(const std::string& resource) {
  const device_info& d = device{resource}.info();
  return fmt::format("{} ({}, {})", d.name, d.resource, d.backend);
}

std::vector<std::string> available_allocators(const std::string& resource, bool busy) {
  [[maybe_unused]] const device on{resource};
  std::vector<std::string> names{"pool"};
#ifdef CISTERN_HAVE_CUDA_PEERS
  for (const char* name : {"rmm", "cuda-async"}) {
    if (cuda_target::make_allocator(name, on)) names.emplace_back(name);
  }
#endif
#ifdef CISTERN_HAVE_UMF
  if (!busy) names.emplace_back("umf");
#endif
#ifdef CISTERN_HAVE_ASYNC_MALLOC
  if (async_target::works_on(on)) names.emplace_back("sycl-async");
#endif
  if (!busy) names.emplace_back("sycl");
  return names;
}

core::replay_result replay_on_device(const core::trace& t, const device_replay& how) {
  const device on{how.device};
  if (how.allocator != "pool") {
    const auto available = available_allocators(how.device, how.busy);
    if (std::ranges::find(available, how.allocator) == available.end()) {
      throw invalid_argument{
          fmt::format("the allocator {} is not available in this build on {}{}", how.allocator,
                      on.info().name, how.busy ? ", or is not queue-ordered as --busy needs" : "")};
    }
  }
  const stream_queues queues{on, t.streams};
  if (how.allocator == "pool") return replay_on_pools(t, queues, on, how);
#ifdef CISTERN_HAVE_UMF
  if (how.allocator == "umf") return replay_with(umf_target{queues}, t, queues, how);
#endif
#ifdef CISTERN_HAVE_ASYNC_MALLOC
  if (how.allocator == "sycl-async") return replay_with(async_target{queues}, t, queues, how);
#endif
#ifdef CISTERN_HAVE_CUDA_PEERS
  if (how.allocator != "sycl")
    return replay_with(cuda_target{how.allocator, queues}, t, queues, how);
#endif
  return replay_with(bare_target{queues}, t, queues, how);
}

}  // namespace cistern::cli
