#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "order/dependencies.hpp"
#include "pool/backing.hpp"

namespace cistern::core {

// The second mappings of a pool's units. One outlives its block, so that a program which repeats
// itself joins the same units again without a driver call. Thread-safe.
class alias_table {
public:
  alias_table(virtual_memory& memory, std::atomic<std::uint64_t>& maps,
              std::atomic<std::uint64_t>& unmaps)
      : memory_{memory}, maps_{maps}, unmaps_{unmaps} {}

  // Maps the `units` that hold `parts`, and returns the address of the block of `bytes` that those
  // make. 0 if the driver refuses.
  address join(const std::vector<range>& units, const std::vector<range>& parts, std::size_t bytes);

  // The live block around an address.
  [[nodiscard]] std::optional<joined_block> find(address where) const;

  // Ends the life of the block at `start`, whose address stays in use until `work` has passed.
  // Returns its parts, or none if it has ended already.
  std::vector<address> end_block(address start, dependencies work);

  // Unmaps every alias of a unit that is idle and unused.
  void forget(range unit);

  // By how much counting the parts overstates the live blocks, and all allocations so far.
  [[nodiscard]] std::size_t extra_live_parts() const { return extra_live_parts_; }
  [[nodiscard]] std::uint64_t extra_parts() const { return extra_parts_; }

private:
  struct alias {
    range space;  // as reserved; the units start at its first page boundary
    std::vector<range> units;
    std::optional<joined_block> live{};
    dependencies last_work{};
    std::uint64_t last_use = 0;
  };
  using alias_map = std::map<address, alias>;

  alias_map::node_type take_cached(const std::vector<range>& units);
  alias_map::node_type map(const std::vector<range>& units);
  void unmap(const alias& a, std::size_t count);
  void evict();
  alias_map::node_type extract(alias_map::iterator which);

  virtual_memory& memory_;
  const std::size_t page_ = memory_.page_size();
  std::atomic<std::uint64_t>& maps_;
  std::atomic<std::uint64_t>& unmaps_;

  std::atomic<std::size_t> extra_live_parts_{0};
  std::atomic<std::uint64_t> extra_parts_{0};

  mutable std::mutex mutex_;  // never held across a driver call
  std::mutex unmapping_;      // so that no unit is released while its alias is on the way out
  alias_map aliases_;         // by first mapped address
  std::multimap<address, address> by_first_unit_;
  std::size_t mappings_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace cistern::core
