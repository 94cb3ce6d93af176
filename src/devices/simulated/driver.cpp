#include "devices/simulated/driver.hpp"

#include <cistern/error.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"
#include "devices/simulated/level_zero_rules.hpp"
#include "pool/driver_rules.hpp"

namespace cistern::core {
namespace {

class lagging_marker final : public marker {
public:
  explicit lagging_marker(std::shared_ptr<simulated_queue::clock> time)
      : clock_{std::move(time)}, submitted_{clock_->now} {}

  bool reached() override {
    return submitted_ <= clock_->caught_up || submitted_ + clock_->lag <= clock_->now;
  }
  void wait() override { clock_->caught_up = std::max(clock_->caught_up, submitted_); }

private:
  std::shared_ptr<simulated_queue::clock> clock_;
  std::uint64_t submitted_;
};

void require_rule(bool holds, const char* breach) {
  if (!holds) throw std::logic_error{breach};
}

}  // namespace

driver_profile driver_profile::named(std::string_view name) {
  if (name == "cuda") return {};
  if (name == "level-zero") return profile_of(simulated::level_zero::arc_a770);
  if (name == "hip") {
    return {.backend = "hip",
            .reported_largest = GiB,
            .alignment = 4 * KiB,
            .reported_page = 4 * KiB,
            .large_page = 4 * KiB};
  }
  throw invalid_argument{
      fmt::format("{} is not a profile; there is cuda, level-zero and hip", excerpt(name))};
}

std::size_t simulated_memory::in_use() const {
  const std::lock_guard lock{mutex_};
  return in_use_;
}

range simulated_memory::first_mapping_of(address where) const {
  const std::lock_guard lock{mutex_};
  const auto above = held_.upper_bound(where);
  require_rule(above != held_.begin(), "touched memory that is not mapped");
  const auto& [start, m] = *std::prev(above);
  require_rule(where - start < m.size, "touched memory that is not mapped");
  return {m.first + (where - start), m.size - (where - start)};
}

std::size_t simulated_memory::largest_block() const {
  return usable_allocation_limit(rules_.backend, rules_.reported_largest, rules_.capacity);
}

std::size_t simulated_memory::page_size() const {
  return rules_.forced_page != 0 ? rules_.forced_page : usable_page_size(rules_.reported_page);
}

void simulated_memory::enter(range memory, address first) {
  const auto above = held_.lower_bound(memory.end());
  require_rule(above == held_.begin() ||
                   std::prev(above)->first + std::prev(above)->second.size <= memory.start,
               "mapped over memory that is in use");
  held_.emplace(memory.start, mapping{memory.size, first});
}

bool simulated_memory::take(range memory) {
  if (memory.size > rules_.true_largest) return false;
  if (memory.size > rules_.capacity - in_use_) {
    require_rule(!rules_.overcommits || in_use_ == 0, "took more than the card has, so it pages");
    return false;
  }
  if (rules_.refuses && rules_.refuses(memory.size)) return false;
  enter(memory, memory.start);
  in_use_ += memory.size;
  return true;
}

// Like a real driver, it reuses addresses and puts slabs side by side.
address simulated_memory::allocate(std::size_t bytes, std::size_t alignment) {
  const std::lock_guard lock{mutex_};
  const auto place_after = [&](address end) {
    return round_up(end, std::max(alignment, rules_.alignment)) + rules_.misalignment;
  };
  address start = place_after(rules_.first_address);
  constexpr std::size_t longest_search = 256;
  if (held_.size() > longest_search) {
    const auto mappings = held_.lower_bound(first_reservation_);
    if (mappings != held_.begin())
      start = place_after(std::prev(mappings)->first + std::prev(mappings)->second.size);
  } else {
    for (const auto& [other, m] : held_) {
      if (start + bytes <= other) break;
      start = place_after(other + m.size);
    }
  }
  return take({start, bytes}) ? start : 0;
}

void simulated_memory::release(range slab) {
  const std::lock_guard lock{mutex_};
  const auto found = held_.find(slab.start);
  require_rule(found != held_.end() && found->second.size == slab.size,
               "released memory that was not taken in that form");
  require_rule(found->second.second_mappings == 0, "released memory that is still mapped");
  if (found->second.first == slab.start) {
    in_use_ -= slab.size;
  } else {
    --held_.at(found->second.first).second_mappings;
  }
  held_.erase(found);
}

address simulated_memory::reserve(std::size_t bytes) {
  require_whole_pages({0, bytes});
  const std::lock_guard lock{mutex_};
  return std::exchange(next_reservation_, next_reservation_ + bytes);
}

void simulated_memory::unreserve(range space) {
  const std::lock_guard lock{mutex_};
  require_rule(held_.lower_bound(space.start) == held_.lower_bound(space.end()),
               "gave up address space that is still mapped");
}

void simulated_memory::require_whole_pages(range pages) const {
  std::size_t page = pages.size >= rules_.large_page ? rules_.large_page : rules_.reported_page;
  if (rules_.forced_page != 0) page = rules_.forced_page;
  require_rule(pages.start % page == 0 && pages.size % page == 0, "asked for part of a page");
}

bool simulated_memory::map(range pages) {
  require_whole_pages(pages);
  const std::lock_guard lock{mutex_};
  return take(pages);
}

bool simulated_memory::can_map_again() const { return can_map_pages_twice(rules_.backend); }

bool simulated_memory::map_again(range mapped, address at) {
  require_rule(rules_.maps_twice, "mapped a page twice, which this driver gets wrong");
  require_whole_pages({at, mapped.size});
  const std::lock_guard lock{mutex_};
  const auto first = held_.find(mapped.start);
  require_rule(first != held_.end() && first->second.size == mapped.size,
               "mapped part of a mapping again");
  if (rules_.refuses && rules_.refuses(mapped.size)) return false;
  enter({at, mapped.size}, mapped.start);
  ++first->second.second_mappings;
  return true;
}

void simulated_memory::unmap(range pages) { release(pages); }

std::shared_ptr<marker> simulated_queue::submit_marker() {
  return std::make_shared<lagging_marker>(clock_);
}

}  // namespace cistern::core
