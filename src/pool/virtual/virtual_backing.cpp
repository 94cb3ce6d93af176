// Growth by virtual memory. One range of addresses is mapped unit by unit, and blocks merge freely
// across units, so memory is lost only to holes. The pool grows up to its target; beyond that it
// first joins the holes, by mapping their units side by side. Small blocks have the top of the
// range to themselves.
//
// Only a unit that no block pins can be joined. So as the limit draws near, units get smaller, and
// the pool grows by several at once, at whose two ends it keeps blocks of unlike sizes apart.

#include <cistern/error.hpp>

#include <algorithm>
#include <array>

#include "base/finally.hpp"
#include "pool/backing.hpp"
#include "pool/virtual/alias_table.hpp"
#include "pool/virtual/detachable_memory.hpp"

namespace cistern::core {
namespace {

class virtual_backing final : public backing {
public:
  // Address space is free, and the gaps that releases leave behind use it up: take plenty.
  virtual_backing(virtual_memory& memory, const memory_source& source, limits& bounds)
      : backing{bounds},
        memory_{memory},
        page_{memory.page_size()},
        largest_unit_{std::max(page_, round_down(source.largest_block(), page_))},
        aliases_{memory_, driver_allocations_, driver_frees_} {
    const std::size_t capacity = round_up(std::min(source.capacity(), largest_request / 64), page_);
    space_.size = 4 * capacity + page_;
    space_.start = memory_.reserve(space_.size);
    if (space_.start == 0) {
      throw unsupported{fmt::format(
          "the driver refused to reserve {} of address space; use CISTERN_BACKING=slabs",
          format_size(space_.size))};
    }
    const address first = round_up(space_.start, page_);  // it may start anywhere
    small_from_ = first + 3 * capacity;
    gaps_of(size_class::large).emplace(first, 3 * capacity);
    gaps_of(size_class::small).emplace(small_from_, capacity);
  }

  ~virtual_backing() override {
    release_all();
    warn_on_failure([&] { memory_.unreserve(space_); });
  }

  // Where every unit is one page, a block pins little beyond itself.
  [[nodiscard]] bool keeps_sizes_apart(std::size_t peak_live) const override {
    return !is_roomy(peak_live) && round_down(finest_step(), page_) > page_;
  }
  [[nodiscard]] std::size_t loosest_fit() const override { return std::max(page_, finest_step()); }

  address join(const std::vector<range>& parts, std::size_t bytes) override {
    return aliases_.join(units_under(parts), parts, bytes);
  }
  [[nodiscard]] std::optional<joined_block> find_joined(address where) const override {
    return aliases_.find(where);
  }
  std::vector<address> end_join(address start, const dependencies& work) override {
    return aliases_.end_block(start, work);
  }

  // The heaps count each part of a joined block.
  void report(statistics& into) const override {
    backing::report(into);
    into.live_blocks = saturating_sub(into.live_blocks, aliases_.extra_live_parts());
    into.allocations -= aliases_.extra_parts();
  }

  void detach() override {
    memory_.detach();
    set_charged(false);
  }
  bool attach() override { return set_charged(true) && memory_.attach(); }

  [[nodiscard]] growth_plan plan(const shortfall& need) const override {
    const std::lock_guard lock{mutex_};
    growth_plan result = plan_extension(need);
    if (need.serves == size_class::small || !memory_.can_map_again()) return result;
    const std::size_t room = limits_.room();
    if (result.least != 0 &&
        result.least <= std::min(saturating_sub(target(need.peak_live), reserved()), room))
      return result;

    std::vector<range> pieces = joinable_pieces(need);
    const std::size_t missing = cut_to_size(pieces, need.asked.size());
    if (missing == 0 && pieces.size() > 1) return {.join = std::move(pieces)};

    // Near the limit, grow by what the pieces lack, and join them with that.
    if (result.least > room)
      result.wanted = result.least =
          std::min(std::max(page_, round_up(missing, page_)), result.least);
    return result;
  }

  std::optional<segment> grow(const shortfall& need, const growth_plan& how) override {
    return back_off(saturating_sub(std::min(how.wanted, limits_.room()), how.least), page_,
                    [&](std::size_t surplus) { return take(need, how, how.least + surplus); });
  }

private:
  std::optional<segment> take(const shortfall& need, const growth_plan& how, std::size_t size) {
    range pages{how.at, size};
    if (!claim_gap(pages, need.serves)) return std::nullopt;

    // All at once, so that the budget's verdict comes before the first driver call.
    const std::size_t asked = size == how.least ? std::min(need.asked.least_room(), size) : size;
    const std::size_t unit_bytes = unit_size();
    std::vector<range> mapped;
    const auto map_all = [&] {
      for (address next = pages.start; next < pages.end(); next += unit_bytes) {
        const range unit{next, std::min(unit_bytes, pages.end() - next)};
        if (!mapped.empty()) ++driver_allocations_;
        if (!memory_.map(unit)) return false;
        mapped.push_back(unit);
      }
      return true;
    };
    bool is_complete = false;
    const finally undo{[&] {
      if (is_complete) return;
      driver_frees_ += mapped.size();
      for (const range unit : mapped) memory_.unmap(unit);
      reopen(pages);
    }};
    if (is_complete = acquire(size, asked, map_all); !is_complete) return std::nullopt;
    for (const range unit : mapped) record(unit, unit, unit.size, need.serves);

    return segment{pages, origin_of(pages.start), need.serves};
  }

  using gap_map = std::map<address, std::size_t>;
  gap_map& gaps_of(size_class c) { return gaps_[static_cast<std::size_t>(c)]; }

  // Memory of one origin merges. All that for large blocks has the same, and that for small ones
  // has a new one every so often. None is a unit's start.
  [[nodiscard]] address origin_of(address start) const {
    return 1 + (start < small_from_ ? space_.start : round_down(start, largest_small_step));
  }

  [[nodiscard]] std::vector<range> units_under(const std::vector<range>& parts) const {
    std::vector<range> found;
    const std::lock_guard lock{mutex_};
    for (const range part : parts) {
      for (auto unit = std::prev(units_.upper_bound(part.start));
           unit != units_.end() && unit->first < part.end(); ++unit) {
        found.push_back({unit->first, unit->second.size});
      }
    }
    return found;
  }

  // Only whole units can be joined or released. Small ones waste less, and large ones cost fewer
  // driver calls.
  [[nodiscard]] std::size_t unit_size() const {
    return std::clamp(round_down(headroom() / tuning::allowance_share, page_), page_,
                      largest_unit_);
  }

  [[nodiscard]] std::size_t headroom() const { return saturating_sub(reachable(), reserved()); }

  // To keep sizes apart takes several units at once. Most of the headroom is left for others.
  [[nodiscard]] std::size_t step_for(const shortfall& need) const {
    if (need.serves == size_class::small || !keeps_sizes_apart(need.peak_live))
      return step(need.serves);
    const std::size_t to_target = saturating_sub(target(need.peak_live), reserved());
    return std::max(step(need.serves), std::min(to_target, headroom() / tuning::growth_share));
  }

  // The fewest pages that, with the free runs on either side, make room for the request.
  [[nodiscard]] growth_plan plan_extension(const shortfall& need) const {
    const auto run_at = [&](auto edge_of, address edge) -> std::size_t {
      const auto run = std::ranges::lower_bound(need.unused, edge, {}, edge_of);
      return run != need.unused.end() && std::invoke(edge_of, *run) == edge ? run->size : 0;
    };
    const std::size_t wanted = round_down(step_for(need), page_);
    growth_plan best;
    for (const auto& [start, size] : gaps_[static_cast<std::size_t>(need.serves)]) {
      const std::size_t missing = saturating_sub(need.asked.span(), run_at(&range::end, start));
      if (missing > size + run_at(&range::start, start + size)) continue;
      const std::size_t least = std::clamp(round_up(missing, page_), page_, size);
      if (best.least != 0 && least >= best.least) continue;
      best = {.least = least, .wanted = std::clamp(wanted, least, size), .at = start};
    }
    return best;
  }

  // Free memory that would be contiguous in a second mapping: the end of one unit, whole units,
  // and the start of one more.
  [[nodiscard]] std::vector<range> joinable_pieces(const shortfall& need) const {
    if (need.asked.alignment() > page_) return {};
    range first;
    range last;
    std::vector<range> pieces;
    for (const segment& run : need.unused) {
      const auto unit = units_.lower_bound(run.start);
      if (unit == units_.begin() && unit->first > run.start) continue;
      const auto around_end = std::prev(units_.upper_bound(run.end() - 1));
      const auto before = unit != units_.end() && unit->first == run.start ? unit : std::prev(unit);
      const address from = before == unit ? run.start : before->first + before->second.size;
      const bool ends_whole = around_end->first + around_end->second.size == run.end();
      const address to = ends_whole ? run.end() : around_end->first;
      if (from > to) continue;  // inside one unit
      if (from - run.start > first.size) first = {run.start, from - run.start};
      if (run.end() - to > last.size) last = {to, run.end() - to};
      if (from < to) pieces.push_back({from, to - from});
    }
    std::ranges::stable_sort(pieces, std::greater{}, &range::size);
    if (first.size != 0 && !need.asked.is_overaligned()) pieces.insert(pieces.begin(), first);
    if (last.size != 0) pieces.push_back(last);
    return pieces;
  }

  // Keeps the first `size` bytes of the pieces, and returns how many are missing.
  static std::size_t cut_to_size(std::vector<range>& pieces, std::size_t size) {
    for (range& piece : pieces) {
      piece.size = std::min(piece.size, size);
      size -= piece.size;
    }
    std::erase_if(pieces, [](range piece) { return piece.size == 0; });
    return size;
  }

  // Takes the planned addresses, or others if another thread was first.
  bool claim_gap(range& pages, size_class serves) {
    const std::lock_guard lock{mutex_};
    gap_map& gaps = gaps_of(serves);
    const auto is_large_enough = [&](const auto& gap) { return gap.second >= pages.size; };
    auto gap = gaps.find(pages.start);
    if (gap == gaps.end() || !is_large_enough(*gap))
      gap = std::ranges::find_if(gaps, is_large_enough);
    if (pages.size == 0 || gap == gaps.end()) return false;
    const std::size_t rest = gap->second - pages.size;
    pages.start = gaps.extract(gap).key();
    if (rest != 0) gaps.emplace(pages.end(), rest);
    return true;
  }

  void reopen(range pages) {
    const std::lock_guard lock{mutex_};
    gap_map& gaps = gaps_of(pages.start < small_from_ ? size_class::large : size_class::small);
    if (const auto above = gaps.extract(pages.end())) pages.size += above.mapped();
    const auto after = gaps.lower_bound(pages.start);
    const auto below = after != gaps.begin() ? std::prev(after) : gaps.end();
    if (below != gaps.end() && below->first + below->second == pages.start) {
      below->second += pages.size;
    } else {
      gaps.emplace(pages.start, pages.size);
    }
  }

  void return_to_driver(range pages) override {
    aliases_.forget(pages);
    memory_.unmap(pages);
    reopen(pages);
  }

  detachable_memory memory_;
  const std::size_t page_;
  const std::size_t largest_unit_;
  range space_;
  address small_from_ = 0;
  std::array<gap_map, 2> gaps_;  // by size class: unmapped, and not being mapped
  alias_table aliases_;
};

}  // namespace

std::unique_ptr<backing> make_virtual_backing(memory_source& source, limits& bounds) {
  virtual_memory* memory = source.mappable();
  if (memory == nullptr) {
    throw unsupported{
        fmt::format("virtual backing is not available for {}: it needs device memory on a CPU, on "
                    "an NVIDIA card, or under a DPC++ that has virtual memory for the GPU",
                    source.description())};
  }
  return std::make_unique<virtual_backing>(*memory, source, bounds);
}

}  // namespace cistern::core
