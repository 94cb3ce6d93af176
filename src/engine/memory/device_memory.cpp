#include "engine/memory/device_memory.hpp"

#include "engine/memory/resource.hpp"
#include "engine/process.hpp"
#include "pool/driver_rules.hpp"
#include "pool/sum.hpp"

namespace cistern::engine {
namespace {

using resource_list = device_memory::resource_list;

statistics sum_of(const resource_list& pools) {
  statistics sum;
  for (const auto& pool : pools) core::add_to(sum, pool->stats());
  return sum;
}

// The bytes that would be left on the device if all that may spill did.
std::size_t unspillable_bytes(resource& pool) {
  if (pool.sleep.is_asleep()) return 0;
  return core::saturating_sub(pool.blocks().held.live_bytes(), pool.spills.unheld_bytes());
}

bool would_fit_after_spilling(resource& needy, std::size_t bytes, const resource_list& rivals) {
  const core::limits& bounds = needy.blocks().held.bounds;
  std::size_t of_its_kind = 0;
  std::size_t of_any_kind = 0;
  for (const auto& pool : rivals) {
    const std::size_t staying = unspillable_bytes(*pool);
    of_its_kind += pool->memory == needy.memory ? staying : 0;
    of_any_kind += staying;
  }
  const auto fits = [&](const core::budget& limit, std::size_t staying) {
    return bytes <= core::saturating_sub(limit.limit(), staying);
  };
  return fits(bounds.own, unspillable_bytes(needy)) && fits(*bounds.capacity, of_its_kind) &&
         fits(*bounds.device, of_any_kind);
}

bool spill_least_recently_held(const resource_list& pools) {
  std::multimap<std::uint64_t, resource*> by_age;
  for (const auto& pool : pools) {
    if (const auto stamp = pool->spills.oldest_stamp()) by_age.emplace(*stamp, pool.get());
  }
  return std::ranges::any_of(by_age, [](const auto& p) { return p.second->spills.spill_one(); });
}

// A driver that over-commits never refuses for want of room. So either Cistern has, or the request
// is above a limit that the driver does not report.
std::string explain_refusal(resource& needy, core::request asked) {
  const core::holdings& held = needy.blocks().held;
  if (needy.memory != kind::device || !core::overcommits(needy.device.info.backend) ||
      asked.least_room() > std::min(held.bounds.room(), held.source->largest_block()))
    return {};
  const std::optional<std::size_t> left = needy.device.free_bytes();
  if (left && *left < asked.least_room())
    return fmt::format(". Only {} of the card is free, and more would be paged",
                       core::format_size(*left));
  return ". The card has room, so its driver limits one allocation to less; split the block";
}

}  // namespace

device_memory::device_memory(const core::device_facts& facts) {
  for (const kind memory : {kind::device, kind::pinned, kind::shared, kind::host}) {
    capacities_[static_cast<std::size_t>(memory)] =
        std::make_shared<core::budget>(facts.capacity(memory));
  }
}

resource_list device_memory::resources(std::optional<kind> only) const {
  core::require_unforked();
  resource_list found;
  for (const auto& pool : resources_.alive()) {
    auto context = pool->weak_context.lock();
    if (!context || only.value_or(pool->memory) != pool->memory) continue;
    found.emplace_back(std::make_shared<std::pair<decltype(context), std::shared_ptr<resource>>>(
                           std::move(context), pool),
                       pool.get());
  }
  return found;
}

void device_memory::set_budget(std::size_t bytes) {
  const resource_list pools = resources();
  budget_->set_limit(bytes);
  for (const auto& pool : pools) {
    if (core::is_budgeted(pool->memory) && budget_->room() == 0) pool->trim(0);
  }
}

// The pools whose memory stands in the way of a request, with the one that makes it. While its own
// budget is what refuses, that is the only one.
resource_list device_memory::rivals_of(resource& needy, std::size_t bytes) const {
  resource_list pools = resources();
  const bool alone = bytes > needy.blocks().held.bounds.own.room();
  std::erase_if(pools, [&](const auto& pool) {
    const bool shares_a_limit = pool->memory == needy.memory || (core::is_budgeted(pool->memory) &&
                                                                 core::is_budgeted(needy.memory));
    return pool.get() != &needy && (alone || !shares_a_limit);
  });
  return pools;
}

// In order of cost: frees that were put off, other pools' unused memory, and copies to the host.
bool device_memory::make_room(resource& needy, std::size_t bytes, bool may_spill) {
  const resource_list rivals = rivals_of(needy, bytes);
  const auto for_any_rival = [&](auto step) { return std::ranges::any_of(rivals, step); };
  if (process::get().adopted_blocks.release(true)) return true;
  if (for_any_rival([](const auto& pool) { return pool->finish_deferred_frees(); })) return true;
  if (may_spill && needy.memory == kind::pinned) {
    const auto drop_copy = [](const auto& pool) { return pool->spills.drop_spare_host_copy(); };
    if (std::ranges::any_of(resources(kind::device), drop_copy)) return true;
  }
  if (!would_fit_after_spilling(needy, bytes, rivals_of(needy, 0))) return false;
  if (for_any_rival([&](const auto& pool) { return pool.get() != &needy && pool->trim(0) != 0; }))
    return true;
  return may_spill && spill_least_recently_held(rivals);
}

std::string device_memory::explain_shortage(resource& needy, core::request asked) const {
  resource_list rivals = rivals_of(needy, asked.least_room());
  std::erase_if(rivals, [](const auto& pool) { return pool->sleep.is_asleep(); });
  std::map<std::uint16_t, std::size_t> bytes_by_tag;
  for (const auto& pool : rivals) {
    pool->blocks().live.for_each([&](const core::queue_heap&, const core::block& b) {
      bytes_by_tag[b.tag] += b.requested();
    });
  }
  const char* const guards = needy.checks() != nullptr
                                 ? ". Check mode needs more than a plain run, for its guards, and "
                                   "the sizes of holders include them"
                                 : "";
  return needy.blocks().explain_shortage(asked, sum_of(rivals)) + explain_refusal(needy, asked) +
         guards + process::get().sites.describe_largest(bytes_by_tag);
}

statistics device_memory::stats(kind memory) {
  statistics sum = sum_of(resources(memory));
  std::atomic<std::size_t>& peak = peak_live_[static_cast<std::size_t>(memory)];
  peak = sum.peak_live_bytes = std::max(peak.load(), sum.peak_live_bytes);
  sum.peak_reserved_bytes = capacity_for(memory)->peak();
  return sum;
}

void device_memory::reset_peaks() {
  for (const auto& pool : resources()) pool->reset_peaks();
  for (const auto& capacity : capacities_) capacity->reset_peak();
  for (auto& peak : peak_live_) peak = 0;
}

spill_statistics device_memory::spill_stats() const {
  spill_statistics sum;
  for (const auto& pool : resources(kind::device)) {
    const spill_statistics s = pool->spills.stats();
    sum.spilled_bytes += s.spilled_bytes;
    sum.host_bytes += s.host_bytes;
    sum.spills += s.spills;
    sum.bytes_copied_out += s.bytes_copied_out;
    sum.bytes_copied_in += s.bytes_copied_in;
  }
  return sum;
}

// The oldest pools give first, since they are the ones that may have been replaced.
std::size_t device_memory::trim(kind memory, std::size_t keep) const {
  const resource_list pools = resources(memory);
  process::get().adopted_blocks.release(true);
  std::size_t reserved = sum_of(pools).reserved_bytes;
  std::size_t released = 0;
  for (const auto& pool : pools) {
    const std::size_t in_others = core::saturating_sub(reserved, pool->stats().reserved_bytes);
    const std::size_t gone = pool->trim(core::saturating_sub(keep, in_others));
    released += gone;
    reserved = core::saturating_sub(reserved, gone);
  }
  return released;
}

void device_memory::suspend(resource& required) const {
  required.sleep.require_possible();
  resource_list suspended_here;
  try {
    for (const auto& pool : resources(kind::device)) {
      if (!pool->is_virtual()) {
        while (pool->spills.spill_one()) {
        }
        pool->trim(0);
      } else if (!pool->sleep.is_asleep()) {
        suspended_here.emplace_back(pool)->sleep.suspend();
      }
    }
  } catch (...) {
    for (const auto& pool : suspended_here) core::warn_on_failure([&] { pool->sleep.resume(); });
    throw;
  }
  trim(kind::shared, 0);
}

void device_memory::resume() const {
  for (const auto& pool : resources(kind::device)) pool->sleep.resume();
}

}  // namespace cistern::engine
