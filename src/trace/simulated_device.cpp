#include "trace/simulated_device.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace cistern::core {
namespace {

class lagging_marker final : public marker {
public:
  explicit lagging_marker(std::shared_ptr<simulated_queue::clock> time)
      : clock_{std::move(time)}, submitted_{clock_->now} {}

  bool reached() override {
    return submitted_ <= clock_->caught_up || submitted_ + clock_->lag <= clock_->now;
  }
  void wait() override { clock_->caught_up = std::max(clock_->caught_up, submitted_); }

private:
  std::shared_ptr<simulated_queue::clock> clock_;
  std::uint64_t submitted_;
};

}  // namespace

std::size_t simulated_memory::in_use() const {
  const std::lock_guard lock{mutex_};
  return in_use_;
}

std::size_t simulated_memory::largest_slab() const {
  return std::min(traits_.largest_slab, traits_.capacity);
}

bool simulated_memory::take(range memory) {
  if (memory.size > traits_.capacity - in_use_) return false;
  if (traits_.refuses && traits_.refuses(memory.size)) return false;
  const auto above = held_.lower_bound(memory.end());
  if (above != held_.begin() && std::prev(above)->first + std::prev(above)->second > memory.start) {
    throw std::logic_error{"mapped over memory that is in use"};
  }
  held_.emplace(memory.start, memory.size);
  in_use_ += memory.size;
  return true;
}

// Like a real driver, it reuses addresses and puts slabs side by side.
address simulated_memory::allocate(std::size_t bytes) {
  if (bytes > largest_slab()) return 0;
  const std::lock_guard lock{mutex_};
  const auto place_after = [&](address end) {
    return round_up(end, granule) + traits_.misalignment;
  };
  address start = place_after(address{1} << 32);
  constexpr std::size_t longest_search = 256;
  if (held_.size() > longest_search) {
    start = place_after(held_.rbegin()->first + held_.rbegin()->second);
  } else {
    for (const auto [other, size] : held_) {
      if (start + bytes <= other) break;
      start = place_after(other + size);
    }
  }
  return take({start, bytes}) ? start : 0;
}

void simulated_memory::release(range slab) {
  const std::lock_guard lock{mutex_};
  const auto found = held_.find(slab.start);
  if (found == held_.end() || found->second != slab.size) {
    throw std::logic_error{"gave back memory that was not taken in that form"};
  }
  held_.erase(found);
  in_use_ -= slab.size;
}

address simulated_memory::reserve(std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  return std::exchange(next_reservation_, next_reservation_ + bytes);
}

void simulated_memory::unreserve(range space) {
  const std::lock_guard lock{mutex_};
  if (held_.lower_bound(space.start) != held_.lower_bound(space.end())) {
    throw std::logic_error{"gave up address space that is still mapped"};
  }
}

bool simulated_memory::map(range pages) {
  if (pages.start % traits_.page != 0 || pages.size % traits_.page != 0) {
    throw std::logic_error{"mapped part of a page"};
  }
  const std::lock_guard lock{mutex_};
  return take(pages);
}

std::shared_ptr<marker> simulated_queue::submit_marker() {
  return std::make_shared<lagging_marker>(clock_);
}

}  // namespace cistern::core
