#include "runtime/device_state.hpp"

#include <algorithm>
#include <list>

#include "base/text.hpp"
#include "runtime/machine.hpp"
#include "runtime/pool_state.hpp"
#include "runtime/portability.hpp"
#include "runtime/queue_state.hpp"
#include "runtime/usm_source.hpp"

namespace cistern::detail {
namespace {

struct open_devices {
  std::mutex mutex;
  std::list<device_state> states;
};

}  // namespace

pool_state& context_state::create_default_pool(kind memory) {
  auto fresh = pool_state::create(context, device, memory, {});  // dropped if another thread wins
  const std::lock_guard lock{mutex_};
  if (default_pool_if_any(memory) == nullptr) {
    defaults_[static_cast<std::size_t>(memory)] = pools_.emplace_back(fresh).get();
  }
  return *default_pool_if_any(memory);
}

void context_state::set_default_pool(const std::shared_ptr<pool_state>& replacement) {
  pool_state* former = nullptr;
  {
    const std::lock_guard lock{mutex_};
    if (std::ranges::find(pools_, replacement) == pools_.end()) pools_.push_back(replacement);
    former = defaults_[static_cast<std::size_t>(replacement->memory)].exchange(replacement.get());
  }
  if (former != nullptr && former != replacement.get()) former->trim(0);
}

bool context_state::is_unused() {
  const std::lock_guard lock{mutex_};
  return std::ranges::all_of(
      pools_, [](const auto& p) { return p.use_count() == 1 && p->stats().live_blocks == 0; });
}

device_state& device_state::of(const sycl::device& d, bool own_context) {
  const machine& here = machine::present();
  auto& open = immortal<open_devices>();
  const std::lock_guard lock{open.mutex};
  for (device_state& state : open.states) {
    if (state.device == d) return state;
  }
  if (!d.has(sycl::aspect::usm_device_allocations)) {
    core::fail_selection(here.describe(d).name + " has no unified shared memory", here.candidates);
  }
  return open.states.emplace_back(d, own_context);
}

device_state::device_state(sycl::device d, bool own_context)
    : device{std::move(d)},
      info{machine::present().describe(device)},
      can_stage{portability::has_concurrent_access(device, kind::pinned)},
      own_context_{own_context} {
  try {
    budget->set_limit(resolve(core::process_variable("CISTERN_BUDGET").value_or(""), kind::device));
  } catch (const invalid_argument& cause) {
    throw invalid_argument{core::concat("CISTERN_BUDGET: ", cause.what())};
  }
}

std::size_t device_state::resolve(const cistern::budget& limit, kind memory) const {
  if (limit.text().empty()) return core::unlimited;
  const bool on_host = memory == kind::pinned || memory == kind::host;
  const std::size_t sharers =
      on_host ? core::local_rank_count().value_or(1) : machine::present().ranks_on(info);
  return core::parse_budget(limit.text(), total_memory(device, memory), sharers);
}

bool device_state::contexts_are_separate() {
  const std::lock_guard lock{mutex_};
  if (!separate_)
    separate_ =
        call_sycl("open the device", [&] { return portability::contexts_are_separate(device); });
  return *separate_;
}

std::shared_ptr<context_state> device_state::home() {
  require_unforked();
  contexts_are_separate();  // asked now, so that a later free does not have to wait for it
  const std::lock_guard lock{mutex_};
  if (!home_) {
    const sycl::context context = call_sycl("open the device", [&] {
      const bool has_siblings = device.get_platform().get_devices().size() > 1;
      return own_context_ && has_siblings ? sycl::context{device}
                                          : sycl::queue{device}.get_context();
    });
    const auto known = std::ranges::find(contexts_, context, &context_state::context);
    home_ = known != contexts_.end()
                ? *known
                : contexts_.emplace_back(std::make_shared<context_state>(context, *this));
  }
  return home_;
}

// Nobody reports that a context is finished with, so meeting a new one sweeps out those that no
// queue, block or handle refers to.
std::shared_ptr<context_state> device_state::context_for(const sycl::context& context) {
  if (!contexts_are_separate()) return home();
  std::vector<std::shared_ptr<context_state>> unused;  // destroyed after the lock is released
  const std::lock_guard lock{mutex_};
  const auto known = std::ranges::find(contexts_, context, &context_state::context);
  if (known != contexts_.end()) return *known;

  for (auto& old : contexts_) {
    if (old.use_count() == 1 && old->is_unused()) unused.push_back(std::move(old));
  }
  std::erase(contexts_, nullptr);
  return contexts_.emplace_back(std::make_shared<context_state>(context, *this));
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
    throw context_mismatch{core::concat("the default queue of ", info.name, " (", info.resource,
                                        ") cannot be a queue on ",
                                        replacement->home->device.info.resource)};
  }
  const std::lock_guard one_at_a_time{switching_};
  const std::shared_ptr<queue_state> former = default_queue();
  if (replacement->home != former->home) {
    if (const std::size_t live = pool_state::live_blocks_in(*former->home)) {
      throw context_mismatch{core::concat("the default queue cannot move to another context while ",
                                          live, " blocks are live in the present one")};
    }
  }
  replacement->follow(*former);
  const std::lock_guard lock{mutex_};
  default_queue_ = replacement;
  home_ = replacement->home;
}

}  // namespace cistern::detail
