#include "engine/memory/sleep.hpp"

#include "base/host_memory.hpp"
#include "engine/device_state.hpp"
#include "engine/memory/resource.hpp"
#include "engine/transfer/route.hpp"
#include "engine/transfer/settings.hpp"

namespace cistern::engine {

sleeper::~sleeper() {
  core::warn_on_failure([&] { free_host_copy(); });
}

void sleeper::require_awake() const {
  if (!is_asleep_) return;
  throw pool_suspended{
      fmt::format("this pool on {} is suspended; resume it first", pool_.device.info.resource)};
}

void sleeper::require_possible() const {
  if (pool_.is_virtual()) return;
  throw unsupported{
      "only a pool with virtual backing can be suspended, since its blocks must come back at the "
      "same addresses; see CISTERN_BACKING"};
}

void sleeper::suspend(contents what) {
  core::require_unforked();
  require_possible();
  const std::lock_guard lock{one_at_a_time_};
  if (is_asleep_) return;
  contents_ = pool_.checks() != nullptr ? contents::kept : what;  // its guards must stay
  pool_.spills.set_paused(true);
  try {
    pool_.blocks().all_work().wait();
    pool_.inspect();
    pool_.finish_deferred_frees();
    pool_.blocks().cached.trim(0);
    set_asleep(true);
    const std::vector<core::range> ranges = ranges_worth_keeping();
    allocate_host_copy(ranges);
    copy(ranges, core::direction::download);
  } catch (...) {
    set_asleep(false);
    free_host_copy();
    throw;
  }
  pool_.blocks().held.units->detach();
}

void sleeper::resume() {
  core::require_unforked();
  const std::lock_guard lock{one_at_a_time_};
  if (!is_asleep_) return;
  // What was freed meanwhile needs no room, and is not copied back.
  core::cache& cached = pool_.blocks().cached;
  cached.set_frozen(false);
  try {
    pool_.trim(0);
    cached.set_frozen(true);
    attach();
    copy(ranges_worth_keeping(), core::direction::upload);
  } catch (...) {
    cached.set_frozen(true);
    pool_.blocks().held.units->detach();
    throw;
  }
  set_asleep(false);
  free_host_copy();
}

// Memory must not go back to the driver while it is being copied, attached or detached.
void sleeper::set_asleep(bool asleep) {
  pool_.blocks().cached.set_frozen(asleep);
  pool_.spills.set_paused(asleep);
  is_asleep_ = asleep;
  pool_.update_fast_paths();
}

void sleeper::attach() const {
  core::holdings& held = pool_.blocks().held;
  while (!held.units->attach()) {
    const bool over_budget = held.units->last_refusal() == core::backing::refusal::budget;
    held.units->detach();
    if (pool_.device.memory.make_room(pool_, held.units->reserved(), true)) continue;
    throw out_of_memory{
        fmt::format("out of memory: resuming needs {} of {}, which {}. Nothing is lost; make room "
                    "and try again",
                    core::format_size(held.units->reserved()), held.source->description(),
                    over_budget ? "the budget does not allow" : "the driver does not have")};
  }
}

// Neighbours are copied as one. A gap of less than a page between them is sure to be mapped. When
// blocks are freed, each of the ranges that are left lies within one of the earlier ones.
std::vector<core::range> sleeper::ranges_worth_keeping() const {
  if (contents_ == contents::discarded) return {};
  std::vector<core::range> blocks;
  pool_.blocks().live.for_each([&](const core::queue_heap& home, const core::block& b) {
    if (!home.is_discardable(b)) blocks.push_back(b);
  });
  std::ranges::sort(blocks, {}, &core::range::start);
  const std::size_t page = pool_.blocks().held.source->mappable()->page_size();
  const std::size_t widest_gap = std::min(page, 512 * core::KiB);
  std::vector<core::range> joined;
  for (const core::range b : blocks) {
    if (joined.empty() || b.start - joined.back().end() >= widest_gap) joined.push_back(b);
    joined.back().size = b.end() - joined.back().start;
  }
  return joined;
}

// Pinning is ten times slower than the link, so the copy is in pageable memory.
void sleeper::allocate_host_copy(const std::vector<core::range>& ranges) {
  std::size_t bytes = 0;
  for (const core::range r : ranges) bytes += r.size;
  host_pool_ = pool_.context.default_pool(kind::host).shared_from_this();
  // Linux promises any amount, and kills the process when it is touched.
  const std::size_t room = core::available_host_memory();
  if (bytes > std::max(room, host_pool_->stats().largest_free_bytes)) {
    throw out_of_memory{fmt::format(
        "out of memory: suspending needs {} of the host, which has {}. The pool is unchanged",
        core::format_size(bytes), core::format_size(room))};
  }
  queue_state& q = pool_.context.service_queue();
  auto* next = static_cast<std::byte*>(host_pool_->allocate(q, bytes, {.label = "suspended pool"}));
  host_copy_ = {core::address_of(next), bytes};
  pool_.context.staging.populate({next, bytes}, copying_threads(q, transfer_settings()));
  for (const core::range r : ranges) saved_.push_back({r, std::exchange(next, next + r.size)});
}

void sleeper::free_host_copy() {
  saved_.clear();
  const core::range gone = std::exchange(host_copy_, {});
  if (gone.size == 0 || core::exiting) return;
  host_pool_->free_now(pool_.context.service_queue(), gone.start);
  cached_on_host_.with([&](auto& by_pool) { by_pool[host_pool_] = gone.size; });
}

void sleeper::trim_host_copy() {
  const auto cached =
      cached_on_host_.with([](auto& by_pool) { return std::exchange(by_pool, {}); });
  for (const auto& [host, bytes] : cached)
    host->trim(core::saturating_sub(host->stats().reserved_bytes, bytes));
}

void sleeper::copy(const std::vector<core::range>& ranges, core::direction way) const {
  queue_state& q = pool_.context.service_queue();
  sequence commands{q, nullptr};
  try {
    for (const core::range r : ranges) {
      const auto around = std::ranges::upper_bound(saved_, r.start, {}, &saved_range::start) - 1;
      std::byte* const host = around->on_host + (r.start - around->start);
      auto* const device = static_cast<std::byte*>(core::pointer_to(r.start));
      const core::byte_copy what = way == core::direction::upload
                                       ? core::byte_copy{device, host, r.size}
                                       : core::byte_copy{host, device, r.size};
      const observed_transfer observed{"suspend or resume", r.size};
      run(q, commands, what, route_for_pageable(q, what, way));
    }
  } catch (...) {
    q.stream->synchronize();
    throw;
  }
  q.drain();
}

}  // namespace cistern::engine
