#pragma once

#include <cistern/statistics.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "order/dependencies.hpp"
#include "pool/budget.hpp"
#include "pool/driver_rules.hpp"
#include "pool/memory_source.hpp"
#include "pool/request.hpp"
#include "pool/tuning.hpp"

namespace cistern::core {

// A block whose memory lies in several places, which are mapped side by side at a second address.
// Its parts are ordinary live blocks at their first addresses.
struct joined_block {
  range memory;
  std::vector<address> parts;
};

// Two of these may merge, and still be a segment for small blocks.
inline constexpr std::size_t largest_small_step = longest_small_segment / 2;

// A request that no free memory at hand can serve.
struct shortfall {
  request asked;
  size_class serves = size_class::large;
  std::span<const segment> unused{};  // the free memory at hand, in address order
  std::size_t peak_live = 0;
};

// What a backing would do about it: either join, or release and then grow.
struct growth_plan {
  std::vector<range> join{};     // free pieces that make the block when mapped side by side
  std::vector<range> release{};  // unused units
  std::size_t least = 0;         // bytes to grow by, without which there is no progress
  std::size_t wanted = 0;        // if they can be had
  address at = 0;                // where, if the backing chooses addresses
  std::size_t stranded = 0;      // free bytes that it saw in units which live blocks pin
};

// A pool's growth strategy, and its account of what it holds from the driver: *units*, which are
// slabs or mappings, and can only be released whole. Thread-safe, and holds no lock across a driver
// call.
class backing {
public:
  backing(const backing&) = delete;
  backing& operator=(const backing&) = delete;
  virtual ~backing() = default;

  // Calls no driver.
  [[nodiscard]] virtual growth_plan plan(const shortfall& need) const = 0;

  // Nothing if a budget or the driver refuses.
  virtual std::optional<segment> grow(const shortfall& need, const growth_plan& how) = 0;

  // The most that a block may leave unused of a whole unit that it is cut from, and so pins.
  [[nodiscard]] virtual std::size_t tolerance(std::size_t /*peak_live*/) const { return unlimited; }

  // Whether large blocks of unlike sizes should lie in different units.
  [[nodiscard]] virtual bool keeps_sizes_apart(std::size_t /*peak_live*/) const { return false; }

  // The most that a good fit leaves of its free block. A looser one breaks up memory that a later
  // request needs in one piece.
  [[nodiscard]] virtual std::size_t loosest_fit() const = 0;

  // Makes one block of `bytes` from the parts that a plan named. 0 if the driver refuses.
  virtual address join(const std::vector<range>& /*parts*/, std::size_t /*bytes*/) { return 0; }
  [[nodiscard]] virtual std::optional<joined_block> find_joined(address /*where*/) const {
    return std::nullopt;
  }
  // Ends a joined block, whose address stays in use until `work` has passed. Returns its parts, or
  // none if no such block starts there.
  virtual std::vector<address> end_join(address /*start*/, const dependencies& /*work*/) {
    return {};
  }

  // Gives the driver and the budgets everything back, but keeps the addresses and the units. Only
  // virtual backing can. attach() undoes it, and is false if something refuses.
  virtual void detach() {}
  [[nodiscard]] virtual bool attach() { return true; }

  // The units that lie wholly inside `memory`.
  [[nodiscard]] std::vector<range> units_within(range memory) const;

  // Returns an idle unit to the driver.
  void release(range unit);

  // Which limit stopped the latest growth that failed.
  enum class refusal : std::uint8_t { budget, driver };
  [[nodiscard]] refusal last_refusal() const { return last_refusal_; }

  // What the pool may hold beyond the needs of its peak, in order to call the driver and its queues
  // seldom.
  [[nodiscard]] std::size_t allowance() const;
  // What it may hold before it spends either kind of call to reuse memory.
  [[nodiscard]] std::size_t target(std::size_t peak_live) const {
    return peak_live + peak_live / tuning::growth_share + allowance();
  }

  [[nodiscard]] std::size_t reserved() const { return reserved_; }
  // Completes statistics whose live blocks have been counted in the heaps.
  virtual void report(statistics& into) const;
  void reset_peak();

protected:
  explicit backing(limits& bounds) : limits_{bounds} {}

  virtual void return_to_driver(range driver_memory) = 0;

  // Charges the budgets for `bytes`, and asks the driver. They are refunded unless it agrees.
  template <class Ask>
  bool acquire(std::size_t bytes, std::size_t asked, Ask ask_driver) {
    if (!charge(bytes, asked)) return false;
    ++driver_allocations_;
    try {
      if (ask_driver()) return true;
    } catch (...) {
      limits_.refund(bytes);
      throw;
    }
    note_refusal(bytes);
    return false;
  }

  // Calls take(surplus) until it gives memory. A driver may refuse what it seemed to have, so each
  // call asks for half as much beyond the need, in multiples of `page`, and the last for nothing.
  template <class Take>
  static std::optional<segment> back_off(std::size_t surplus, std::size_t page, Take take) {
    for (;; surplus = surplus < driver_page ? 0 : surplus / 2) {
      surplus = round_down(surplus, page);
      if (auto memory = take(surplus)) return memory;
      if (surplus == 0) return std::nullopt;
    }
  }

  // Records that `driver_memory`, already acquired, now provides `unit`.
  void record(range unit, range driver_memory, std::size_t charged, size_class serves);
  void release_all() noexcept;

  // Whether the budgets count the units. False if they have no room for them.
  bool set_charged(bool charged);

  // The most that this pool could hold as things stand, given what others hold.
  [[nodiscard]] std::size_t reachable() const;

  // Whether the peak is so far from the limit that nothing need be done to fit.
  [[nodiscard]] bool is_roomy(std::size_t peak_live) const {
    return peak_live <= reachable() / tuning::roomy_share;
  }

  // The least by which the memory of a class grows, so that growth takes few calls.
  [[nodiscard]] std::size_t step(size_class of) const;

  // No step should be more, or a pool could not come close to its limit.
  [[nodiscard]] std::size_t finest_step() const { return reachable() / tuning::allowance_share; }

  struct holding {
    std::size_t size;
    range driver_memory;  // may be wider than the unit
    std::size_t charged;
    size_class serves;
  };

  limits& limits_;
  mutable std::mutex mutex_;
  std::map<address, holding> units_;
  std::atomic<std::uint64_t> driver_allocations_{0};
  std::atomic<std::uint64_t> driver_frees_{0};

private:
  bool charge(std::size_t bytes, std::size_t asked);
  void note_refusal(std::size_t bytes);

  std::atomic<bool> charged_{true};
  std::atomic<std::size_t> reserved_{0};
  std::atomic<std::size_t> reserved_for_small_{0};
  std::atomic<std::size_t> peak_reserved_{0};
  std::atomic<std::size_t> refused_at_{unlimited};  // other processes may hold the rest
  std::atomic<refusal> last_refusal_{refusal::budget};
};

struct slab_options {
  bool shared = true;  // if not, each slab holds exactly one block

  // Bytes left unused at the start of each slab. No block then has the address of a driver's
  // allocation, so the driver refuses a block that reaches it by mistake, and does not free the
  // whole slab. They come out of a slab's surplus; if it has none, they go uncounted.
  std::size_t lead_in = 0;
};

// Plain allocations, which work with peer access, IPC and GPU-aware MPI.
std::unique_ptr<backing> make_slab_backing(memory_source& source, limits& bounds,
                                           slab_options options);

// One range of address space that grows. Throws unsupported if the source cannot map.
std::unique_ptr<backing> make_virtual_backing(memory_source& source, limits& bounds);

}  // namespace cistern::core
