#include <algorithm>

#include "pool/backing.hpp"

namespace cistern::core {
namespace {

class slab_backing final : public backing {
public:
  slab_backing(memory_source& source, budget& limit) : backing{limit}, source_{source} {}
  ~slab_backing() override { give_back_all(); }

  // A driver may refuse a size that it advertised, so halve the surplus until it is gone.
  std::optional<stretch> grow(const growth& plan) override {
    const std::size_t most = std::min({plan.wanted, budget_.room(), source_.largest_slab()});
    std::size_t surplus = round_down(saturating_sub(most, plan.needed), granule);
    for (;; surplus = surplus < MiB ? 0 : round_down(surplus / 2, granule)) {
      const std::size_t size = plan.needed + surplus;
      if (auto slab = take(size, surplus == 0 ? plan.asked : size)) return slab;
      if (surplus == 0) return std::nullopt;
    }
  }

private:
  // Some runtimes ignore alignment. Once one has, every slab gets a granule of slack.
  std::optional<stretch> take(std::size_t size, std::size_t asked) {
    for (;;) {
      const std::size_t padded = size + (misaligns_ ? granule : 0);
      if (!budget_.charge(padded, asked)) return std::nullopt;
      const range got = ask_source(padded);
      const range slab{round_up(got.start, granule), size};
      if (got.start != 0 && slab.end() <= got.end()) {
        record(slab, got);
        return stretch{slab, slab.start};
      }
      budget_.refund(padded);
      if (got.start == 0) return std::nullopt;
      misaligns_ = true;
      ++driver_frees_;
      release(got);
    }
  }

  range ask_source(std::size_t charged) {
    ++driver_allocations_;
    try {
      return {source_.allocate(charged), charged};
    } catch (...) {
      budget_.refund(charged);
      throw;
    }
  }

  void release(range driver_memory) override { source_.release(driver_memory); }

  memory_source& source_;
  std::atomic<bool> misaligns_{false};
};

}  // namespace

std::unique_ptr<backing> make_slab_backing(memory_source& source, budget& limit) {
  return std::make_unique<slab_backing>(source, limit);
}

}  // namespace cistern::core
