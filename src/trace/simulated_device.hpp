// A device that exists only as numbers: no SYCL and no memory.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "base/size.hpp"
#include "pool/memory_source.hpp"
#include "pool/timeline.hpp"

namespace cistern::core {

// Hands out addresses, and throws std::logic_error at any call that a driver would reject.
class simulated_memory : public memory_source, public virtual_memory {
public:
  struct traits {
    std::size_t capacity = std::size_t{1} << 44;
    std::size_t largest_slab = unlimited;
    std::size_t page = 2 * MiB;
    std::size_t misalignment = 0;  // added to every slab's address
    bool can_map = true;
    std::function<bool(std::size_t)> refuses{};
  };

  simulated_memory() = default;
  explicit simulated_memory(traits t) : traits_{std::move(t)} {}

  [[nodiscard]] std::size_t in_use() const;

  address allocate(std::size_t bytes) override;
  void release(range slab) override;
  [[nodiscard]] std::size_t capacity() const override { return traits_.capacity; }
  [[nodiscard]] std::size_t largest_slab() const override;
  [[nodiscard]] std::string description() const override {
    return "device memory on a simulated device";
  }
  virtual_memory* mappable() override { return traits_.can_map ? this : nullptr; }

  [[nodiscard]] std::size_t page_size() const override { return traits_.page; }
  address reserve(std::size_t bytes) override;
  void unreserve(range space) override;
  bool map(range pages) override;
  void unmap(range pages) override { release(pages); }

private:
  bool take(range memory);

  traits traits_;
  mutable std::mutex mutex_;
  std::map<address, std::size_t> held_;
  std::size_t in_use_ = 0;
  address next_reservation_ = address{1} << 56;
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
  std::shared_ptr<marker> submit_marker() override;

  // Every queue lags alike, so what is submitted later already ends later.
  void submit_wait(marker& /*point*/) override {}

  std::shared_ptr<clock> clock_;
};

}  // namespace cistern::core
