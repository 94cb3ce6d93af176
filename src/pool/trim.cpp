// Giving memory back to the driver, and taking it ahead of need.
#include <cistern/error.hpp>

#include <algorithm>

#include "pool/pool.hpp"

namespace cistern::core {

// Frees the parked blocks that are known to have finished. Calls no device.
void pool::reap(lane& l) {
  std::vector<obligations> spent;  // destroyed after the lock is released
  const std::lock_guard lock{l};
  spent = l.reap();
}

void pool::collect(lane& l, std::size_t free_blocks_from) {
  obligations owed;
  {
    const std::lock_guard lock{l};
    for (const block* b = l.first_parked(); b != nullptr; b = b->next) {
      owed.add(l.owed_elsewhere(*b));
      if (!l.ordered()) owed.add(l.queue(), b->stamp);
    }
    if (l.ordered() && free_blocks_from != unlimited) {
      l.blocks().free_blocks().for_each(free_blocks_from,
                                        [&](const block& b) { owed.add(l.queue(), b.stamp); });
    }
  }
  poll(owed);
  reap(l);
}

std::size_t pool::give_back(const lane_list& lanes, const give_back_terms& terms) {
  budget::transit passage{budget_};
  std::vector<claim> claims;
  {
    survey unused{lanes, terms.what, terms.smallest_piece};
    std::vector<stretch> units;
    std::size_t total = 0;
    const std::size_t allowed = saturating_sub(backing_->reserved(), terms.keep);
    for (const stretch& run : unused.runs()) {
      for (const range unit : backing_->units_within(run)) {
        if (total >= terms.enough || unit.size > allowed - total) continue;
        units.push_back({unit, run.origin});
        total += unit.size;
      }
    }
    if (total < terms.worthwhile) return 0;
    for (const stretch& unit : units) claims.push_back(unused.take(unit, terms.on_behalf_of));
  }

  std::size_t total = 0;
  try {
    while (!claims.empty()) {
      passage.note_movement();
      wait(claims.back().owed);
      const range unit = claims.back().memory;
      claims.pop_back();
      backing_->give_back(unit);
      total += unit.size;
    }
  } catch (...) {
    for (const claim& c : claims) put_aside(c);
    throw;
  }
  return total;
}

// Returns memory to the pool after a failure, with its obligations intact.
void pool::put_aside(const claim& c) {
  const std::lock_guard lock{*common_};
  common_->receive_parked(c.memory, c.owed);
}

std::size_t pool::give_back_idle(std::size_t keep) {
  if (backing_->reserved() <= keep) return 0;
  const lane_list lanes = all_lanes();
  for (const auto& l : lanes) collect(*l, granule);
  return give_back(lanes, {.enough = saturating_sub(backing_->reserved(), keep)});
}

std::size_t pool::trim(std::size_t keep) {
  floor_ = std::min(floor_.load(), keep);
  const std::size_t idle = give_back_idle(keep);
  if (backing_->reserved() <= keep) return idle;
  return idle + give_back(all_lanes(), {.what = survey::scope::free_and_parked,
                                        .enough = saturating_sub(backing_->reserved(), keep)});
}

void pool::shed() {
  const std::size_t threshold = std::min(settings_.release_threshold, budget_.limit());
  give_back_idle(settings_.caching ? std::max(threshold, floor_.load()) : 0);
}

void pool::set_budget(std::size_t bytes) {
  budget_.set_limit(bytes);
  trim(bytes);
}

void pool::reserve(std::size_t bytes) {
  if (!settings_.caching) return;
  if (const std::size_t missing = saturating_sub(bytes, backing_->reserved())) {
    const std::size_t size = round_up(missing, granule);
    budget::transit passage{budget_};
    const auto memory = bytes <= limit() ? backing_->grow({missing, size, size, {}}) : std::nullopt;
    if (!memory) throw out_of_memory{explain_shortage(missing)};
    passage.note_movement();
    put_aside({*memory, {}});
  }
  floor_ = std::max(floor_.load(), bytes);
}

}  // namespace cistern::core
