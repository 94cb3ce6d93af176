#include "runtime/device_state.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "base/options.hpp"
#include "runtime/pool_state.hpp"
#include "runtime/process.hpp"
#include "runtime/queue_state.hpp"
#include "runtime/usm_source.hpp"

namespace cistern::detail {
namespace {

bool wants_own_context(const sycl::device& d, bool by_rank) {
  using core::options::context_choice;
  const context_choice choice = core::options::context.read();
  if (choice != context_choice::automatic) return choice == context_choice::own;
  return (by_rank || backend::mirrors_across_devices(d)) &&
         d.get_platform().get_devices().size() > 1;
}

}  // namespace

device_state::device_state(sycl::device d, const machine& here, bool by_rank)
    : device{std::move(d)},
      info{here.describe(device)},
      can_stage{backend::has_concurrent_access(device, kind::pinned)},
      runs_library_kernels{core::options::kernels.read() &&
                           is_compiled_for<backend::in_library>(device)},
      free_waits_for_all{backend::free_waits_for_device(device)},
      capacity{std::make_shared<core::budget>(capacity_of(device, kind::device))},
      machine_{here},
      own_context_{wants_own_context(device, by_rank)} {
  budget->set_limit(resolve(core::options::budget.read(), kind::device));
}

std::size_t device_state::resolve(const cistern::budget& limit, kind memory) const {
  if (limit.text().empty()) return core::unlimited;
  const bool on_host = memory == kind::pinned || memory == kind::host;
  if (!on_host && !backend::knows_memory_size(device) &&
      limit.text().find('%') != std::string::npos) {
    throw unsupported{fmt::format("{} does not know the size of {}; give the budget in bytes",
                                  backend::implementation(), info.name)};
  }
  const std::size_t sharers =
      on_host ? core::local_rank_count().value_or(1) : machine_.ranks_on(info);
  return core::parse_budget(limit.text(), total_memory(device, memory), sharers);
}

bool device_state::contexts_are_separate() {
  const std::lock_guard lock{mutex_};
  if (!separate_)
    separate_ =
        call_sycl("open the device", [&] { return backend::contexts_are_separate(device); });
  return *separate_;
}

std::shared_ptr<context_state> device_state::home() {
  require_unforked();
  contexts_are_separate();  // asked now, so that a later free does not have to wait for it
  std::unique_lock lock{mutex_};
  if (home_) return home_;
  lock.unlock();  // under `cistern run`, making a queue comes back here
  const sycl::context context = call_sycl("open the device", [&] {
    return own_context_ ? sycl::context{device} : sycl::queue{device}.get_context();
  });
  lock.lock();
  if (!home_) home_ = find_or_add(context);
  return home_;
}

std::shared_ptr<context_state> device_state::find_context(const sycl::context& context) {
  if (!contexts_are_separate()) return home();
  const std::lock_guard lock{mutex_};
  const auto known = std::ranges::find(contexts_, context, &context_state::context);
  return known != contexts_.end() ? *known : nullptr;
}

// Nobody reports that a context is finished with, so meeting a new one is the time to look.
std::shared_ptr<context_state> device_state::context_for(const sycl::context& context) {
  if (auto known = find_context(context)) return known;
  process::get().drop_unused();
  const std::lock_guard lock{mutex_};
  return find_or_add(context);
}

std::shared_ptr<context_state> device_state::find_or_add(const sycl::context& context) {
  const auto known = std::ranges::find(contexts_, context, &context_state::context);
  if (known != contexts_.end()) return *known;
  return contexts_.emplace_back(std::make_shared<context_state>(context, *this));
}

void device_state::drop_unused_contexts() {
  std::unique_lock lock{mutex_};
  const auto all = contexts_;  // the last handles, which go after the lock is released
  lock.unlock();
  for (const auto& c : all) {
    const auto has_no_user = [&] { return c.use_count() == 2; };
    if (!has_no_user() || !c->release_if_unused()) continue;
    const std::lock_guard relock{mutex_};
    if (has_no_user() && !c->has_live_blocks()) std::erase(contexts_, c);
  }
}

std::shared_ptr<queue_state> device_state::default_queue() {
  require_unforked();
  std::unique_lock lock{mutex_};
  if (!default_queue_) {
    lock.unlock();
    auto fresh = queue_state::create(home(), {});
    lock.lock();
    if (!default_queue_) default_queue_ = std::move(fresh);
  }
  return default_queue_;
}

void device_state::set_default_queue(const std::shared_ptr<queue_state>& replacement) {
  if (&replacement->home->device != this) {
    throw context_mismatch{fmt::format("the default queue of {} ({}) cannot be a queue on {}",
                                       info.name, info.resource,
                                       replacement->home->device.info.resource)};
  }
  const std::lock_guard one_at_a_time{switching_};
  const std::shared_ptr<queue_state> former = default_queue();
  if (replacement->home != former->home) {
    std::size_t live = 0;
    for (const auto& pool : former->home->all_pools()) live += pool->top().stats().live_blocks;
    if (live != 0) {
      throw context_mismatch{
          fmt::format("the default queue cannot move to another context while {} blocks are live "
                      "in the present one",
                      live)};
    }
  }
  replacement->follow(*former);
  const std::lock_guard lock{mutex_};
  default_queue_ = replacement;
  home_ = replacement->home;
}

}  // namespace cistern::detail
