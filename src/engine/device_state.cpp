#include "engine/device_state.hpp"

#include "base/host_memory.hpp"
#include "base/options.hpp"
#include "engine/memory/resource.hpp"
#include "engine/process.hpp"

namespace cistern::engine {
namespace {

std::atomic<bool> shares_with_frameworks{false};

// On CUDA and HIP, a pointer is valid in every context of its card.
bool has_separate_contexts(const core::device_facts& facts) {
  return facts.info.backend != "cuda" && facts.info.backend != "hip";
}

bool wants_own_context(const core::device_facts& facts, bool by_rank) {
  using core::options::context_choice;
  const context_choice choice = core::options::context.read();
  if (choice != context_choice::automatic) return choice == context_choice::own;
  if (shares_with_frameworks && has_separate_contexts(facts)) return false;
  return facts.has_siblings && (by_rank || facts.mirrors_to_siblings);
}

}  // namespace

device_state::device_state(core::device_api& d, const machine& here, bool by_rank,
                           device_state* twin)
    : owned_memory_{twin != nullptr ? twin->owned_memory_
                                    : std::make_shared<device_memory>(d.facts())},
      api{d},
      info{here.describe(d)},
      devices_alike_{here.count_alike(info)},
      own_context_{wants_own_context(facts, by_rank)} {
  if (twin == nullptr) set_budget(core::options::budget.read());
}

void device_state::share_contexts_with_frameworks() { shares_with_frameworks = true; }

std::size_t device_state::resolve(const budget& limit, kind of) const {
  if (limit.text().empty()) return core::unlimited;
  const std::size_t ranks = core::local_rank_count().value_or(1);
  if (!core::is_budgeted(of))
    return core::parse_budget(limit.text(), core::host_memory_size(), ranks);
  if (!facts.knows_memory_size && limit.text().find('%') != std::string::npos) {
    throw unsupported{fmt::format(
        "this runtime does not know the size of {}; give the budget in bytes", info.name)};
  }
  return core::parse_budget(limit.text(), info.memory_bytes,
                            core::divide_up(ranks, devices_alike_));
}

std::optional<std::size_t> device_state::free_bytes() const {
  core::require_unforked();
  return is_cpu ? std::min(core::free_host_memory(), info.memory_bytes) : gauge->free_bytes();
}

std::shared_ptr<context_state> device_state::home() {
  core::require_unforked();
  std::unique_lock lock{mutex_};
  if (home_) return home_;
  lock.unlock();  // under `cistern run`, opening a device comes back here
  const auto opened = context_for(api.open(own_context_));
  if (!own_context_) usual_address_space_ = opened->address_space;
  lock.lock();
  if (!home_) home_ = opened;
  return home_;
}

bool device_state::is_known_to_frameworks(const context_state& context) {
  if (!has_separate_contexts(facts)) return true;
  if (usual_address_space_ == 0) usual_address_space_ = api.open(false)->address_space();
  return context.address_space == usual_address_space_;
}

std::shared_ptr<context_state> device_state::find(const core::context_api& context) {
  const auto known = std::ranges::find_if(contexts_, [&](auto& c) { return &c->api == &context; });
  return known != contexts_.end() ? *known : nullptr;
}

// Nobody reports that a context is finished with, so meeting a new one is the time to look.
std::shared_ptr<context_state> device_state::context_for(
    const std::shared_ptr<core::context_api>& context) {
  std::unique_lock lock{mutex_};
  if (auto known = find(*context)) return known;
  lock.unlock();
  process::get().drop_unused();
  lock.lock();
  if (auto raced = find(*context)) return raced;
  return contexts_.emplace_back(std::make_shared<context_state>(context, *this));
}

std::vector<std::shared_ptr<context_state>> device_state::contexts() {
  const std::lock_guard lock{mutex_};
  return contexts_;
}

void device_state::drop_unused_contexts() {
  for (const auto& c : contexts()) {  // the last handles, which go after the lock is released
    const auto has_no_user = [&] { return c.use_count() == 2; };
    if (!has_no_user() || !c->release_if_unused()) continue;
    const std::lock_guard lock{mutex_};
    if (has_no_user() && !c->has_live_blocks()) std::erase(contexts_, c);
  }
}

std::shared_ptr<queue_state> device_state::default_queue() {
  core::require_unforked();
  std::unique_lock lock{mutex_};
  if (default_queue_) return default_queue_;
  lock.unlock();
  const auto fresh = queue_state::create(home(), {});
  lock.lock();
  if (!default_queue_) default_queue_ = fresh;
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
  std::size_t left_behind = 0;
  for (const auto& pool : memory.resources()) {
    if (replacement->home != former->home && &pool->context == former->home.get())
      left_behind += pool->stats().live_blocks;
  }
  if (left_behind != 0) {
    throw context_mismatch{
        fmt::format("the default queue cannot move to another context while {} blocks are live "
                    "in the present one",
                    left_behind)};
  }
  replacement->follow(*former);
  const std::lock_guard lock{mutex_};
  default_queue_ = replacement;
  home_ = replacement->home;
}

}  // namespace cistern::engine
