// Growth by slabs. Slabs never merge, and one block pins a whole slab, so:
//
//  1. Small blocks have slabs of their own.
//  2. Before the pool grows by a step, idle slabs that the request does not fit are exchanged for
//     one that it does. So slabs get fewer and larger, and come to rest.
//  3. No slab is made, and no idle one is cut, for a request that would leave more of it unused
//     than the *tolerance*, which shrinks with the room between the peak and the limit.
//  4. What is left unused in pinned slabs is *stranded*. It counts against that room. Once it is a
//     noticeable share of the limit, a new slab is hardly larger than its request, or holds a
//     whole number of small ones.
//
// With room the last two rules never apply. Near the limit they override the others, and the pool
// spends driver calls to fit.

#include <algorithm>
#include <bit>

#include "pool/backing.hpp"

namespace cistern::core {
namespace {

class slab_backing final : public backing {
public:
  slab_backing(memory_source& source, limits& bounds, slab_options options)
      : backing{bounds}, source_{source}, shared_{options.shared}, lead_in_{options.lead_in} {}
  ~slab_backing() override { release_all(); }

  [[nodiscard]] std::size_t tolerance(std::size_t peak_live) const override {
    return tolerance_given(peak_live, stranded_);
  }

  [[nodiscard]] std::size_t loosest_fit() const override { return step(size_class::large); }

  [[nodiscard]] growth_plan plan(const shortfall& need) const override {
    growth_plan result{.least = need.asked.span()};
    std::vector<range> idle;
    for (const segment& run : need.unused) {
      if (run.start == run.origin && !units_within(run).empty()) {
        idle.push_back(run);
      } else {
        result.stranded += run.size;
      }
    }
    const bool is_tight = result.stranded > reachable() / tuning::stranded_share;
    if (need.serves == size_class::small) {
      result.wanted = round_up(std::max(step(need.serves), result.least), page());
      if (is_tight || page() < driver_page) {
        const std::size_t blocks = result.wanted / result.least;
        result.wanted = blocks * result.least + (blocks > 1 ? lead_in_ : 0);
      }
      return result;
    }

    const std::size_t most =
        result.least + tolerance_given(std::max(need.peak_live, result.least), result.stranded);
    result.wanted = std::max(result.least, is_tight ? 0 : step(need.serves));
    std::ranges::sort(idle, std::greater{}, &range::size);
    // If all are too much for one slab, some will do, rather than let them pile up.
    const std::size_t aim = target(need.peak_live);
    const bool pile_up = shared_ && reserved() > aim + aim / tuning::busy_slack_share;
    const auto [exchanged, bytes] = as_many_as_fit(idle, pile_up ? most : unlimited);
    const bool are_many = bytes >= step(need.serves);
    if (shared_ ? are_many && bytes <= most : are_many || idle.size() > tuning::most_idle_blocks) {
      const std::size_t refill = saturating_sub(aim, reserved() - bytes);
      result.release = exchanged;
      result.wanted = std::max(result.wanted, std::min(bytes, refill));
    } else {
      result.release = enough_to_make_room(idle, result.least);
    }
    // A slab that is cut to size is rounded up a little, so that a similar request can have it
    // later. The rest of a page could take a much smaller block, which would pin it.
    const bool is_cut_to_size = is_tight || result.least >= finest_step();
    const std::size_t little = std::bit_floor(result.wanted) / tuning::growth_share;
    const std::size_t multiple = is_cut_to_size ? std::clamp(little, granule, page()) : page();
    result.wanted = std::min(round_up(result.wanted, multiple), round_down(most, granule));
    return result;
  }

  std::optional<segment> grow(const shortfall& need, const growth_plan& how) override {
    if (need.serves == size_class::large) stranded_ = how.stranded;
    const std::size_t most = std::min({how.wanted, limits_.room(), source_.largest_slab()});
    return back_off(saturating_sub(most, how.least), granule,
                    [&](std::size_t surplus) { return take(need, how.least, surplus); });
  }

private:
  [[nodiscard]] std::size_t tolerance_given(std::size_t peak_live, std::size_t stranded) const {
    if (!shared_) return 0;
    if (is_roomy(peak_live)) return reachable() / tuning::roomy_share;
    return saturating_sub(reachable(), peak_live + stranded * tuning::stranded_weight) /
           tuning::tolerance_share;
  }

  // Slab sizes are multiples of this: the driver's own page, or less where the limit is small.
  [[nodiscard]] std::size_t page() const {
    return std::clamp(std::bit_floor(finest_step()), granule, driver_page);
  }

  // Returns the slabs, and their sum.
  static std::pair<std::vector<range>, std::size_t> as_many_as_fit(const std::vector<range>& slabs,
                                                                   std::size_t most) {
    std::vector<range> chosen;
    std::size_t sum = 0;
    for (const range slab : slabs) {
      if (slab.size > most - sum) continue;
      chosen.push_back(slab);
      sum += slab.size;
    }
    return {std::move(chosen), sum};
  }

  [[nodiscard]] std::vector<range> enough_to_make_room(const std::vector<range>& idle,
                                                       std::size_t bytes) const {
    auto last = idle.begin();
    for (std::size_t room = limits_.room(); room < bytes && last != idle.end(); ++last)
      room += last->size;
    return {idle.begin(), last};
  }

  // Some runtimes ignore alignment. Once one has, every slab gets a granule of slack.
  std::optional<segment> take(const shortfall& need, std::size_t least, std::size_t surplus) {
    const std::size_t lead_in = least + lead_in_ <= source_.largest_block() ? lead_in_ : 0;
    const std::size_t usable = least + saturating_sub(surplus, lead_in);
    for (;;) {
      const std::size_t slack = misaligns_ ? granule : 0;
      const std::size_t charged = least + surplus + slack;
      range got{0, lead_in + usable + slack};
      const auto ask_driver = [&] {
        return (got.start = source_.allocate(got.size, granule)) != 0;
      };
      if (!acquire(charged, surplus == 0 ? need.asked.least_room() : charged, ask_driver))
        return std::nullopt;
      const range slab{round_up(got.start, granule) + lead_in, usable};
      if (slab.end() <= got.end()) {
        record(slab, got, charged, need.serves);
        return segment{slab, slab.start, need.serves};
      }
      misaligns_ = true;
      ++driver_frees_;
      limits_.refund(charged);
      source_.release(got);
    }
  }

  void return_to_driver(range driver_memory) override { source_.release(driver_memory); }

  memory_source& source_;
  const bool shared_;
  const std::size_t lead_in_;
  std::atomic<std::size_t> stranded_{0};  // among large blocks, when the pool last grew for one
  std::atomic<bool> misaligns_{false};
};

}  // namespace

std::unique_ptr<backing> make_slab_backing(memory_source& source, limits& bounds,
                                           slab_options options) {
  return std::make_unique<slab_backing>(source, bounds, options);
}

}  // namespace cistern::core
