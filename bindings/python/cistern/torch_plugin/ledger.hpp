// The tensors' blocks, and PyTorch's statistics of them.
#pragma once

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/util/flat_hash_map.h>

#include <map>
#include <mutex>
#include <optional>

#include "pools.hpp"

namespace cistern::torch_plugin {

using c10::DeviceIndex;
using c10::CachingDeviceAllocator::DeviceStats;

inline constexpr std::size_t largest_small_block = 1 << 20;  // as PyTorch counts

struct block {
  DeviceIndex device;
  void* stream;
  std::size_t bytes;
  bool is_private = false;   // PyTorch's own allocator cut it from a graph's pool or a MemPool
  bool is_external = false;  // a stream that may be gone by the time of the free has used it
  std::shared_ptr<c10::GatheredContext> allocated_at{};

  [[nodiscard]] std::size_t size() const { return (bytes + granule - 1) / granule * granule; }

  static constexpr std::size_t granule = 256;
};

// Thread-safe.
class ledger {
public:
  explicit ledger(c10::DeviceType type) : type_{type} {}

  // `reserved_bytes` is the device's total, if that may have changed.
  void add(void* start, const block& b, std::optional<std::size_t> reserved_bytes) {
    std::unique_lock lock{mutex_};
    blocks_.emplace(start, b);
    DeviceStats& stats = stats_[b.device];
    if (reserved_bytes) move_to(stats.reserved_bytes, *reserved_bytes);
    count(stats, b, &stat::increase);
    tell_profiler(lock, start, b, 1);
  }

  // Nothing if no block starts there.
  std::optional<block> remove(void* start) {
    std::unique_lock lock{mutex_};
    const auto found = blocks_.find(start);
    if (found == blocks_.end()) return std::nullopt;
    block b = std::move(found->second);
    blocks_.erase(found);
    count(stats_[b.device], b, &stat::decrease);
    tell_profiler(lock, start, b, -1);
    return b;
  }

  std::optional<block> find(const void* start) {
    const std::lock_guard lock{mutex_};
    const auto found = blocks_.find(start);
    return found != blocks_.end() ? std::optional{found->second} : std::nullopt;
  }

  void mark_external(const void* start) {
    const std::lock_guard lock{mutex_};
    blocks_.at(start).is_external = true;
  }

  // Those that are not private, by address.
  std::map<std::size_t, block> pooled_blocks(DeviceIndex device) {
    std::map<std::size_t, block> found;
    const std::lock_guard lock{mutex_};
    for (const auto& [start, b] : blocks_) {
      if (b.device == device && !b.is_private)
        found.emplace(reinterpret_cast<std::size_t>(start), b);
    }
    return found;
  }

  void note_failure(DeviceIndex device) {
    const std::lock_guard lock{mutex_};
    ++stats_[device].num_ooms;
  }

  // Brings the figures that belong to the pool up to date, and returns all.
  DeviceStats stats(DeviceIndex device, const pool_figures& now) {
    const std::lock_guard lock{mutex_};
    DeviceStats& stats = stats_[device];
    pool_figures& before = figures_[device];
    move_to(stats.reserved_bytes, now.reserved_bytes);
    move_to(stats.segment, now.driver_allocations - now.driver_frees);
    stats.num_device_alloc += std::int64_t(now.driver_allocations - before.driver_allocations);
    stats.num_device_free += std::int64_t(now.driver_frees - before.driver_frees);
    before = now;
    return stats;
  }

  void reset_peaks(DeviceIndex device) { reset(device, &stat::reset_peak); }

  void reset_totals(DeviceIndex device) {
    reset(device, &stat::reset_accumulated);
    const std::lock_guard lock{mutex_};
    DeviceStats& stats = stats_[device];
    stats.num_ooms = stats.num_device_alloc = stats.num_device_free = 0;
  }

private:
  using stat = c10::CachingAllocator::Stat;
  using stat_array = c10::CachingAllocator::StatArray;

  // The rows of a StatArray.
  static constexpr std::size_t all = 0, small = 1, large = 2;

  static void count(DeviceStats& stats, const block& b, void (stat::*change)(std::size_t)) {
    for (const std::size_t row : {all, b.size() <= largest_small_block ? small : large}) {
      (stats.allocation[row].*change)(1);
      (stats.active[row].*change)(1);
      (stats.allocated_bytes[row].*change)(b.size());
      (stats.active_bytes[row].*change)(b.size());
      (stats.requested_bytes[row].*change)(b.bytes);
    }
  }

  // Any of the pool's memory can come to serve a large block.
  static void move_to(stat_array& rows, std::size_t value) {
    const auto current = static_cast<std::size_t>(rows[all].current);
    if (value == current) return;
    value > current ? rows[all].increase(value - current) : rows[all].decrease(current - value);
    rows[large] = rows[all];
  }

  void reset(DeviceIndex device, void (stat::*how)()) {
    const std::lock_guard lock{mutex_};
    DeviceStats& s = stats_[device];
    for (stat_array* rows : {&s.allocation, &s.active, &s.segment, &s.allocated_bytes,
                             &s.active_bytes, &s.requested_bytes, &s.reserved_bytes}) {
      for (stat& row : *rows) (row.*how)();
    }
  }

  // PyTorch's own allocator tells of the private ones.
  void tell_profiler(std::unique_lock<std::mutex>& lock, void* start, const block& b, int sign) {
    const DeviceStats& stats = stats_[b.device];
    const auto allocated = static_cast<std::size_t>(stats.allocated_bytes[all].current);
    const auto reserved = static_cast<std::size_t>(stats.reserved_bytes[all].current);
    lock.unlock();
    if (b.is_private) return;
    c10::reportMemoryUsageToProfiler(start, sign * static_cast<std::int64_t>(b.size()), allocated,
                                     reserved, {type_, b.device});
  }

  const c10::DeviceType type_;
  std::mutex mutex_;
  ska::flat_hash_map<const void*, block> blocks_;
  std::map<DeviceIndex, DeviceStats> stats_;
  std::map<DeviceIndex, pool_figures> figures_;  // when the statistics were last asked for
};

// Libraries look for the first sentence, to try again with a smaller batch.
[[noreturn]] inline void throw_out_of_memory(const char* device_type, std::size_t bytes,
                                             const std::string& why) {
  TORCH_CHECK_WITH(OutOfMemoryError, false, device_type, " out of memory. Tried to allocate ",
                   c10::CachingAllocator::format_size(bytes), ". Cistern: ", why);
}

// For frees, which PyTorch makes from destructors.
void warn_on_failure(const auto& call) noexcept {
  try {
    call();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "cistern: %s\n", failure.what());
  }
}

}  // namespace cistern::torch_plugin
