// Growth by virtual memory. One range of addresses is mapped unit by unit, and blocks merge freely
// across units, so memory is lost only to holes. While the pool holds little more than its peak it
// grows; beyond that it first joins the holes, by mapping their units side by side.

#include <cistern/error.hpp>

#include <algorithm>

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
    space_.size = round_up(std::min(source.capacity(), largest_request / 64) * 4, page_) + page_;
    space_.start = memory_.reserve(space_.size);
    if (space_.start == 0) {
      throw unsupported{fmt::format(
          "the driver refused to reserve {} of address space; use CISTERN_BACKING=slabs",
          format_size(space_.size))};
    }
    gaps_.emplace(round_up(space_.start, page_), space_.size - page_);  // it may start anywhere
  }

  ~virtual_backing() override {
    release_all();
    warn_on_failure([&] { memory_.unreserve(space_); });
  }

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
    if (need.serves == size_class::small) return plan_small_segment(need);
    growth_plan result = plan_extension(need);
    if (!memory_.can_map_again()) return result;
    if (result.least != 0 && result.least <= room_to_grow(need)) return result;

    std::vector<range> pieces = joinable_pieces(need);
    const std::size_t missing = cut_to_size(pieces, need.asked.size());
    if (missing == 0 && pieces.size() > 1) return {.join = std::move(pieces)};

    // Joining costs driver calls too, and so must save something.
    const std::size_t less = std::max(page_, round_up(missing, page_));
    if (less + reserved() / 64 < result.least || result.least > limits_.room()) {
      result.least = std::min(less, result.least);
      result.wanted = result.least;
    }
    return result;
  }

  std::optional<segment> grow(const shortfall& need, const growth_plan& how) override {
    const std::size_t size =
        std::max(how.least, std::min(how.wanted, round_down(limits_.room(), page_)));
    range pages{how.at, size};
    if (!claim_gap(pages, need.serves)) return std::nullopt;

    // All at once, so that the budget's verdict comes before the first driver call.
    const std::size_t asked = size == how.least ? std::min(need.asked.least_room(), size) : size;
    const std::size_t step = need.serves == size_class::small ? size : unit_size(size);
    std::vector<range> mapped;
    const auto map_all = [&] {
      for (address next = pages.start; next < pages.end(); next += step) {
        const range unit{next, std::min(step, pages.end() - next)};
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

    return segment{pages, need.serves == size_class::small ? pages.start : origin(), need.serves};
  }

private:
  // Of all large blocks. It is no unit's start.
  [[nodiscard]] address origin() const { return space_.start + 1; }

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
  [[nodiscard]] std::size_t unit_size(std::size_t growth) const {
    const std::size_t fine =
        std::min(std::max({(reserved() + growth) / 24, 48 * MiB, allowance() / 2}), finest_step());
    return std::clamp(round_down(fine, page_), page_, largest_unit_);
  }

  // How far the pool may grow before it joins.
  [[nodiscard]] std::size_t room_to_grow(const shortfall& need) const {
    const std::size_t allowed =
        need.peak_plus_percent(2 + need.calls_since_peak / 256) + allowance();
    return std::min(saturating_sub(allowed, reserved()), limits_.room());
  }

  // Segments for small blocks lie at the top of the range, out of the others' way.
  [[nodiscard]] growth_plan plan_small_segment(const shortfall& need) const {
    const std::size_t least = round_up(need.asked.span(), page_);
    return {.least = least, .wanted = std::max(least, next_small_segment(page_))};
  }

  // The fewest pages that, with the free runs on either side, make room for the request.
  [[nodiscard]] growth_plan plan_extension(const shortfall& need) const {
    const auto run_at = [&](auto edge_of, address edge) -> std::size_t {
      const auto run = std::ranges::lower_bound(need.unused, edge, {}, edge_of);
      return run != need.unused.end() && std::invoke(edge_of, *run) == edge ? run->size : 0;
    };
    growth_plan best;
    for (const auto [start, size] : gaps_) {
      const std::size_t missing = saturating_sub(need.asked.span(), run_at(&range::end, start));
      if (missing > size + run_at(&range::start, start + size)) continue;
      const std::size_t least = std::clamp(round_up(missing, page_), page_, size);
      if (best.least != 0 && least >= best.least) continue;
      const std::size_t step = round_down(least_growth(32 * MiB), page_);
      best = {.least = least, .wanted = std::clamp(step, least, size), .at = start};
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
    const auto is_large_enough = [&](const auto& gap) { return gap.second >= pages.size; };
    if (pages.size == 0 || std::ranges::none_of(gaps_, is_large_enough)) return false;
    auto gap = gaps_.find(pages.start);
    if (gap == gaps_.end() || !is_large_enough(*gap))
      gap = std::prev(std::find_if(gaps_.rbegin(), gaps_.rend(), is_large_enough).base());
    const range whole{gap->first, gap->second};
    gaps_.erase(gap);
    const bool at_top = serves == size_class::small;
    pages.start = at_top ? whole.end() - pages.size : whole.start;
    if (whole.size != pages.size)
      gaps_.emplace(at_top ? whole.start : pages.end(), whole.size - pages.size);
    return true;
  }

  void reopen(range pages) {
    const std::lock_guard lock{mutex_};
    if (const auto above = gaps_.extract(pages.end())) pages.size += above.mapped();
    const auto after = gaps_.lower_bound(pages.start);
    const auto below = after != gaps_.begin() ? std::prev(after) : gaps_.end();
    if (below != gaps_.end() && below->first + below->second == pages.start) {
      below->second += pages.size;
    } else {
      gaps_.emplace(pages.start, pages.size);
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
  std::map<address, std::size_t> gaps_;  // unmapped, and not being mapped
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
