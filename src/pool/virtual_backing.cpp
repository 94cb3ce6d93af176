#include <cistern/error.hpp>

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "pool/backing.hpp"

namespace cistern::core {
namespace {

class virtual_backing final : public backing {
public:
  // Address space is free, and gaps that pressure leaves behind use it up: take plenty.
  virtual_backing(virtual_memory& memory, std::size_t capacity, budget& limit)
      : backing{limit}, memory_{memory}, page_{memory.page_size()} {
    space_.size = round_up(std::min(capacity, largest_request / 64) * 4, page_) + page_;
    space_.start = memory_.reserve(space_.size);
    if (space_.start == 0) {
      throw unsupported{concat("the driver refused to reserve ", format_size(space_.size),
                               " of address space; use CISTERN_BACKING=slabs")};
    }
    // The space need not start at a page.
    gaps_.emplace(round_up(space_.start, page_), space_.size - page_);
  }

  ~virtual_backing() override {
    give_back_all();
    try {
      memory_.unreserve(space_);
    } catch (const std::exception& failure) {
      warn(failure.what());
    }
  }

  std::optional<stretch> grow(const growth& plan) override {
    const range pages = claim_gap(plan);
    if (pages.size == 0) return std::nullopt;
    if (!budget_.charge(pages.size, plan.asked)) {
      reopen(pages);
      return std::nullopt;
    }
    // A mapping goes back only whole. Under a budget small ones pay; otherwise few calls do.
    const std::size_t step = budget_.limit() == unlimited ? round_up(32 * MiB, page_) : page_;
    for (address next = pages.start; next < pages.end(); next += step) {
      const range unit{next, std::min(step, pages.end() - next)};
      ++driver_allocations_;
      if (!memory_.map(unit)) {
        budget_.refund(pages.end() - next);
        reopen({next, pages.end() - next});
        for (const range mapped : units_within({pages.start, next - pages.start}))
          give_back(mapped);
        return std::nullopt;
      }
      record(unit, unit);
    }
    return stretch{pages, space_.start};
  }

private:
  // The fewest pages that, with the free blocks on either side, make room for the request.
  range claim_gap(const growth& plan) {
    const auto fringe = [&](auto edge_of, address edge) -> std::size_t {
      const auto found = std::ranges::lower_bound(plan.fringes, edge, {}, edge_of);
      return found != plan.fringes.end() && std::invoke(edge_of, *found) == edge ? found->size : 0;
    };
    const std::lock_guard lock{mutex_};
    range best;
    for (const auto [start, size] : gaps_) {
      const std::size_t missing = saturating_sub(plan.needed, fringe(&range::end, start));
      if (missing > size + fringe(&range::start, start + size)) continue;
      const std::size_t pages = std::clamp(round_up(missing, page_), page_, size);
      if (best.size == 0 || pages < best.size) best = {start, pages};
    }
    if (best.size != 0) {
      const std::size_t rest = gaps_.extract(best.start).mapped() - best.size;
      if (rest != 0) gaps_.emplace(best.end(), rest);
    }
    return best;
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

  void release(range pages) override {
    memory_.unmap(pages);
    reopen(pages);
  }

  virtual_memory& memory_;
  const std::size_t page_;
  range space_;
  std::map<address, std::size_t> gaps_;  // unmapped, and not being mapped
};

}  // namespace

std::unique_ptr<backing> make_virtual_backing(memory_source& source, budget& limit) {
  virtual_memory* memory = source.mappable();
  if (memory == nullptr) {
    throw unsupported{concat("virtual backing is not available for ", source.description(),
                             ": it needs device memory under DPC++ on CUDA or Level Zero")};
  }
  return std::make_unique<virtual_backing>(*memory, source.capacity(), limit);
}

}  // namespace cistern::core
