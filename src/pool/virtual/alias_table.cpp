#include "pool/virtual/alias_table.hpp"

#include <algorithm>
#include <cassert>

#include "base/finally.hpp"
#include "base/size.hpp"

namespace cistern::core {
namespace {

// Each costs the driver page tables. Beyond this, the least recently used aliases go.
constexpr std::size_t most_mappings = 8192;

}  // namespace

address alias_table::join(const std::vector<range>& units, const std::vector<range>& parts,
                          std::size_t bytes) {
  auto node = take_cached(units);
  if (node.empty()) node = map(units);
  if (node.empty()) return 0;

  alias& a = node.mapped();
  assert(!a.live);
  const address start = node.key() + (parts.front().start - units.front().start);
  a.live = {{start, bytes}, {}};
  for (const range part : parts) a.live->parts.push_back(part.start);
  extra_live_parts_ += parts.size() - 1;
  extra_parts_ += parts.size() - 1;

  const std::lock_guard lock{mutex_};
  a.last_use = ++uses_;
  mappings_ += units.size();
  by_first_unit_.emplace(units.front().start, node.key());
  aliases_.insert(std::move(node));
  return start;
}

alias_table::alias_map::node_type alias_table::take_cached(const std::vector<range>& units) {
  const std::lock_guard lock{mutex_};
  for (auto [entry, end] = by_first_unit_.equal_range(units.front().start); entry != end; ++entry) {
    const auto found = aliases_.find(entry->second);
    if (found->second.units == units) return extract(found);
  }
  return {};
}

alias_table::alias_map::node_type alias_table::extract(alias_map::iterator which) {
  auto entry = by_first_unit_.lower_bound(which->second.units.front().start);
  while (entry->second != which->first) ++entry;
  by_first_unit_.erase(entry);
  mappings_ -= which->second.units.size();
  return aliases_.extract(which);
}

alias_table::alias_map::node_type alias_table::map(const std::vector<range>& units) {
  evict();
  alias fresh{{0, page_}, units};
  for (const range unit : units) fresh.space.size += unit.size;
  fresh.space.start = memory_.reserve(fresh.space.size);
  if (fresh.space.start == 0) return {};

  const address first = round_up(fresh.space.start, page_);
  std::size_t done = 0;
  const finally undo{[&] {
    if (done != units.size()) unmap(fresh, done);
  }};
  for (address next = first; done < units.size(); next += units[done++].size) {
    ++maps_;
    if (!memory_.map_again(units[done], next)) return {};
  }
  alias_map one{{first, std::move(fresh)}};
  return one.extract(first);
}

void alias_table::unmap(const alias& a, std::size_t count) {
  address next = round_up(a.space.start, page_);
  for (std::size_t i = 0; i < count; next += a.units[i++].size) {
    ++unmaps_;
    memory_.unmap({next, a.units[i].size});
  }
  memory_.unreserve(a.space);
}

// An alias that work may still use stays, even beyond the limit; asking now lets it go next time.
void alias_table::evict() {
  for (;;) {
    alias_map::node_type gone;
    dependencies busy;
    const std::lock_guard one_at_a_time{unmapping_};
    {
      const std::lock_guard lock{mutex_};
      if (mappings_ <= most_mappings) return;
      const auto oldest = std::ranges::min_element(aliases_, {}, [](const auto& entry) {
        return entry.second.live ? UINT64_MAX : entry.second.last_use;
      });
      if (oldest->second.live) return;
      busy = oldest->second.last_work;
      if (busy.met()) gone = extract(oldest);
    }
    if (gone.empty()) return busy.poll();
    unmap(gone.mapped(), gone.mapped().units.size());
  }
}

std::optional<joined_block> alias_table::find(address where) const {
  const std::lock_guard lock{mutex_};
  const auto above = aliases_.upper_bound(where);
  if (above == aliases_.begin()) return std::nullopt;
  const std::optional<joined_block>& live = std::prev(above)->second.live;
  return live && live->memory.contains(where) ? live : std::nullopt;
}

std::vector<address> alias_table::end_block(address start, dependencies work) {
  const std::lock_guard lock{mutex_};
  const auto above = aliases_.upper_bound(start);
  if (above == aliases_.begin()) return {};
  alias& a = std::prev(above)->second;
  if (!a.live || a.live->memory.start != start) return {};
  extra_live_parts_ -= a.live->parts.size() - 1;
  std::swap(a.last_work, work);  // the former dependencies are destroyed after the lock is released
  return std::exchange(a.live, std::nullopt)->parts;
}

// A joined block has a part in each of its units. So if one is idle, so is every alias of it.
void alias_table::forget(range unit) {
  std::vector<alias_map::node_type> gone;
  const std::lock_guard one_at_a_time{unmapping_};
  {
    const std::lock_guard lock{mutex_};
    for (auto next = aliases_.begin(); next != aliases_.end();) {
      const auto a = next++;
      if (std::ranges::find(a->second.units, unit) != a->second.units.end())
        gone.push_back(extract(a));
    }
  }
  for (const auto& node : gone) unmap(node.mapped(), node.mapped().units.size());
}

}  // namespace cistern::core
