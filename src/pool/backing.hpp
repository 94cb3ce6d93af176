#pragma once

#include <cistern/statistics.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pool/budget.hpp"
#include "pool/memory_source.hpp"

namespace cistern::core {

// Memory on its way from the driver or from one heap to another.
struct stretch : range {
  address origin = 0;  // only stretches of one origin may merge
};

struct growth {
  std::size_t asked = 0;       // the user's bytes
  std::size_t needed = 0;      // contiguous bytes without which the request fails
  std::size_t wanted = 0;      // what to take if it can be had
  std::vector<range> fringes;  // free blocks that new pages could extend, in address order
};

// What a pool holds from the driver, in units that can only be given back whole: slabs or
// mappings. It keeps the accounts. Thread-safe, and holds no lock across a driver call.
class backing {
public:
  backing(const backing&) = delete;
  backing& operator=(const backing&) = delete;
  virtual ~backing() = default;

  // Nothing if the budget or the driver refuses.
  virtual std::optional<stretch> grow(const growth& plan) = 0;

  // The units that lie wholly inside `memory`.
  [[nodiscard]] std::vector<range> units_within(range memory) const;
  void give_back(range unit);

  [[nodiscard]] std::size_t reserved() const { return reserved_; }
  [[nodiscard]] std::size_t peak_reserved() const { return peak_reserved_; }
  void report(statistics& into) const;

protected:
  explicit backing(budget& limit) : budget_{limit} {}

  virtual void release(range driver_memory) = 0;

  // Records that `driver_memory`, already charged, now provides `unit`.
  void record(range unit, range driver_memory);
  void give_back_all() noexcept;

  struct holding {
    std::size_t size;
    range driver_memory;  // wider than the unit if the driver's address had to be aligned
  };

  budget& budget_;
  mutable std::mutex mutex_;
  std::map<address, holding> units_;
  std::atomic<std::uint64_t> driver_allocations_{0};
  std::atomic<std::uint64_t> driver_frees_{0};

private:
  std::atomic<std::size_t> reserved_{0};
  std::atomic<std::size_t> peak_reserved_{0};
};

// Plain allocations, which work with peer access, IPC and GPU-aware MPI.
std::unique_ptr<backing> make_slab_backing(memory_source& source, budget& limit);

// One range of address space that grows. Throws unsupported if the source cannot map.
std::unique_ptr<backing> make_virtual_backing(memory_source& source, budget& limit);

}  // namespace cistern::core
