#include "cli/device_replay.hpp"

#include "cli/peers.hpp"
#include "cli/verifier.hpp"

namespace cistern::cli {
namespace {

template <class Target>
core::replay_result replay_with(Target&& target, const core::trace& t, const stream_queues& queues,
                                const device_replay& how) {
  if (!how.verify) return core::replay(t, target, how.options);
  verified<Target> checked{target, queues, t.slots};
  return core::replay(t, checked, how.options);
}

}  // namespace

std::string device_name(const std::string& resource) {
  const device_info& d = device{resource}.info();
  return core::concat(d.name, " (", d.resource, ", ", d.backend, ')');
}

std::vector<std::string> available_allocators([[maybe_unused]] const std::string& resource) {
  std::vector<std::string> names{"pool"};
#ifdef CISTERN_HAVE_UMF
  names.emplace_back("umf");
#endif
#ifdef CISTERN_HAVE_ASYNC_MALLOC
  if (async_target::works_on(device{resource})) names.emplace_back("sycl-async");
#endif
  names.emplace_back("sycl");
  return names;
}

core::replay_result replay_on_device(const core::trace& t, const device_replay& how) {
  const device on{how.device};
  const auto available = available_allocators(how.device);
  if (std::ranges::find(available, how.allocator) == available.end()) {
    throw invalid_argument{core::concat("the allocator ", how.allocator,
                                        " is not available in this build on ", on.info().name)};
  }
  const stream_queues queues{on, t.streams};
  if (how.allocator == "sycl") return replay_with(bare_target{queues}, t, queues, how);
#ifdef CISTERN_HAVE_UMF
  if (how.allocator == "umf") return replay_with(umf_target{queues}, t, queues, how);
#endif
#ifdef CISTERN_HAVE_ASYNC_MALLOC
  if (how.allocator == "sycl-async") return replay_with(async_target{queues}, t, queues, how);
#endif

  pool_options options{.budget = how.budget};
  if (how.virtual_backing)
    options.backing = *how.virtual_backing ? backing::virtual_memory : backing::slabs;
  const pool fresh{on, kind::device, options};
  const core::replay_result result = replay_with(pool_target{queues, fresh}, t, queues, how);
  fresh.trim();
  return result;
}

}  // namespace cistern::cli
