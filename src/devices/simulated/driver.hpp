// A driver that exists only as numbers: it hands out addresses, and keeps a real driver's rules.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string_view>

#include "base/size.hpp"
#include "order/timeline.hpp"
#include "pool/memory_source.hpp"

namespace cistern::core {

// A driver's rules, and what it reports of them.
struct driver_profile {
  std::string_view backend = "cuda";
  std::size_t capacity = std::size_t{1} << 44;
  bool overcommits = false;  // beyond its capacity it pages, and refuses nothing

  std::size_t reported_largest = unlimited;  // allocation
  std::size_t true_largest = unlimited;
  std::size_t alignment = 512;   // of slabs
  std::size_t misalignment = 0;  // added to every slab's address

  address first_address = address{1} << 32;
  bool has_high_addresses = false;  // memory with real bytes has the top bit set

  bool can_map = true;
  bool maps_twice = true;
  std::size_t reported_page = 2 * MiB;
  std::size_t large_page = 2 * MiB;  // a mapping of this size or more must be a multiple of it

  // For tests: a page to use whatever is reported, and refusals out of the blue.
  std::size_t forced_page = 0;
  std::function<bool(std::size_t)> refuses{};

  // "cuda", "level-zero" or "hip". Throws invalid_argument.
  static driver_profile named(std::string_view name);
};

// Hands out addresses, and throws std::logic_error at any call that the driver would reject, or
// that would make it page.
class simulated_memory : public memory_source, public virtual_memory {
public:
  simulated_memory() = default;
  explicit simulated_memory(driver_profile rules) : rules_{std::move(rules)} {}

  [[nodiscard]] std::size_t in_use() const;

  // Where the memory at an address is mapped first, up to the end of its mapping.
  [[nodiscard]] range first_mapping_of(address where) const;

  address allocate(std::size_t bytes, std::size_t alignment) override;
  void release(range slab) override;
  [[nodiscard]] std::size_t capacity() const override { return rules_.capacity; }
  [[nodiscard]] std::size_t largest_block() const override;
  [[nodiscard]] std::string description() const override {
    return "device memory on a simulated device";
  }
  virtual_memory* mappable() override { return rules_.can_map ? this : nullptr; }

  [[nodiscard]] std::size_t page_size() const override;
  address reserve(std::size_t bytes) override;
  void unreserve(range space) override;
  bool map(range pages) override;
  [[nodiscard]] bool can_map_again() const override;
  bool map_again(range mapped, address at) override;
  void unmap(range pages) override;

private:
  struct mapping {
    std::size_t size;
    address first;  // its own address, unless it is a second mapping
    std::size_t second_mappings = 0;
  };

  bool take(range memory);
  void enter(range memory, address first);
  void require_whole_pages(range pages) const;

  driver_profile rules_;
  mutable std::mutex mutex_;
  std::map<address, mapping> held_;
  std::size_t in_use_ = 0;
  const address first_reservation_ = rules_.first_address + (address{1} << 48);  // above all slabs
  address next_reservation_ = first_reservation_;
};

// An in-order queue that runs `lag` ticks behind a clock, unless the host waits for it.
class simulated_queue final : public timeline {
public:
  struct clock {
    std::uint64_t now = 1;
    std::uint64_t caught_up = 0;
    std::uint64_t lag = 0;
  };

  explicit simulated_queue(std::shared_ptr<clock> time) : timeline{true}, clock_{std::move(time)} {}

private:
  [[nodiscard]] bool is_known_idle() override { return clock_->lag == 0; }
  std::shared_ptr<marker> submit_marker() override;

  // Every queue lags alike, so what is submitted later already ends later.
  void submit_wait(marker& /*point*/) override {}

  std::shared_ptr<clock> clock_;
};

}  // namespace cistern::core
