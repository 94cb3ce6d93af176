// The memory of CUDA graphs and of torch.cuda.MemPool. PyTorch's own allocator cuts it into blocks,
// since its graphs rely on how it does that. But it takes each segment from Cistern, so the memory
// counts against the budget and sleeps with the rest.
#pragma once

#include <c10/cuda/CUDAGuard.h>
#include <torch/csrc/cuda/CUDAPluggableAllocator.h>

#include <atomic>
#include <map>
#include <set>

#include "forwarding.hpp"
#include "ledger.hpp"

namespace cistern::torch_plugin {

// Thread-safe.
class private_pools {
public:
  using filter = std::function<bool(cudaStream_t)>;

  explicit private_pools(caching::CUDAAllocator& native) : native_{native} {}

  // Makes the pool if it is new, on the program's source or else on Cistern.
  template <class Source>
  void retain(DeviceIndex device, MempoolId_t pool, Source source) {
    const std::lock_guard one_at_a_time{creating_};
    if (uses_[{device, pool}]++ == 0 && !source) assign(source, segments_);
    native_.createOrIncrefPool(device, pool, source);
  }

  void release(DeviceIndex device, MempoolId_t pool) {
    const std::lock_guard one_at_a_time{creating_};
    native_.releasePool(device, pool);
    if (--uses_[{device, pool}] == 0) uses_.erase({device, pool});
  }

  // From now on the pool serves the streams that pass the filter. It must exist.
  void open(DeviceIndex device, MempoolId_t pool, const filter& takes) {
    native_.beginAllocateToPool(device, pool, takes);
    native_.releasePool(device, pool);  // retain() has counted this use
    const std::lock_guard lock{mutex_};
    open_.emplace(key{device, pool}, takes);
    any_is_open_ = true;
  }

  void close(DeviceIndex device, MempoolId_t pool) {
    native_.endAllocateToPool(device, pool);
    const std::lock_guard lock{mutex_};
    if (const auto found = open_.find({device, pool}); found != open_.end()) open_.erase(found);
    any_is_open_ = !open_.empty();
  }

  [[nodiscard]] bool serve(DeviceIndex device, cudaStream_t stream) {
    if (!any_is_open_) return false;
    const std::lock_guard lock{mutex_};
    return std::ranges::any_of(
        open_, [&](const auto& pool) { return pool.first.first == device && pool.second(stream); });
  }

  // Then a graph may be under capture, which a wait for the device would ruin.
  [[nodiscard]] bool any_is_open() const { return any_is_open_; }

  // What PyTorch's allocator holds that is not Cistern's: the segments of the program's sources.
  [[nodiscard]] std::size_t foreign_bytes(DeviceIndex device) {
    const auto held = native_.getDeviceStats(device).reserved_bytes[0].current;
    const std::lock_guard lock{mutex_};
    return static_cast<std::size_t>(std::max<std::int64_t>(held - lent_[device], 0));
  }

  // Frees a block once the whole device has been waited for. One wait serves many.
  void free_after_device(DeviceIndex device, void* start, std::size_t bytes) {
    constexpr std::size_t worth_a_wait = 64 << 20;
    std::unique_lock lock{mutex_};
    waiting_[device].push_back(start);
    const bool is_time = (waiting_bytes_ += bytes) >= worth_a_wait;
    lock.unlock();
    if (is_time) finish_frees();
  }

  // For a device whose external streams use the blocks of another.
  void always_wait_for(DeviceIndex device) {
    const std::lock_guard lock{mutex_};
    users_of_peers_.insert(device);
  }

  void finish_frees() {
    if (any_is_open_) return;
    std::unique_lock lock{mutex_};
    const auto waiting = std::exchange(waiting_, {});
    waiting_bytes_ = 0;
    std::set<DeviceIndex> busy = waiting.empty() ? std::set<DeviceIndex>{} : users_of_peers_;
    lock.unlock();
    for (const auto& entry : waiting) busy.insert(entry.first);
    for (const DeviceIndex device : busy) {
      const c10::cuda::CUDAGuard current{device};
      C10_CUDA_CHECK(cudaDeviceSynchronize());
    }
    for (const auto& [device, blocks] : waiting) {
      for (void* start : blocks) cistern_torch_free(device, no_stream, start);
    }
  }

private:
  using key = std::pair<DeviceIndex, MempoolId_t>;
  using source_ptr = std::shared_ptr<caching::CUDAAllocator>;

  static void assign(source_ptr& to, const source_ptr& from) { to = from; }
  static void assign(caching::CUDAAllocator*& to, const source_ptr& from) { to = from.get(); }

  // PyTorch calls these two under its allocator's lock, so neither may run Python.
  void* lend(std::size_t bytes, DeviceIndex device) {
    finish_frees();
    try {
      void* const segment = cistern_torch_allocate(device, no_stream, bytes, false).block;
      const std::lock_guard lock{mutex_};
      lent_[device] += static_cast<std::int64_t>(bytes);
      return segment;
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  // It expects this to wait for the device, as cudaFree does.
  void take_back(void* segment, std::size_t bytes, DeviceIndex device) {
    {
      const std::lock_guard lock{mutex_};
      lent_[device] -= static_cast<std::int64_t>(bytes);
    }
    free_after_device(device, segment, bytes);
  }

  caching::CUDAAllocator& native_;
  const source_ptr segments_ = torch::cuda::CUDAPluggableAllocator::createCustomAllocator(
      [this](std::size_t bytes, int device, cudaStream_t) {
        return lend(bytes, static_cast<DeviceIndex>(device));
      },
      [this](void* segment, std::size_t bytes, int device, cudaStream_t) {
        take_back(segment, bytes, static_cast<DeviceIndex>(device));
      });

  std::mutex creating_;
  std::map<key, int> uses_;

  std::atomic<bool> any_is_open_{false};
  std::mutex mutex_;  // never held across a call to PyTorch's allocator
  std::multimap<key, filter> open_;
  std::map<DeviceIndex, std::int64_t> lent_;
  std::map<DeviceIndex, std::vector<void*>> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::set<DeviceIndex> users_of_peers_;
};

}  // namespace cistern::torch_plugin
