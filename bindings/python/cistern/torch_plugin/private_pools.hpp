// The memory of CUDA graphs and of torch.cuda.MemPool. PyTorch's own allocator cuts it into blocks,
// since its graphs rely on how it does that. But it takes each segment from Cistern, so the memory
// counts against the budget and sleeps with the rest.
#pragma once

#include <c10/cuda/CUDAGuard.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/cuda/CUDAPluggableAllocator.h>

#include <atomic>
#include <map>
#include <set>
#include <thread>

#include "forwarding.hpp"
#include "ledger.hpp"
#include "streams.hpp"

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
    if (--uses_[{device, pool}] != 0) return;
    uses_.erase({device, pool});
    used_on_shortage_.erase({device, pool});
  }

  void use_on_shortage(DeviceIndex device, MempoolId_t pool, bool is_used) {
    const std::lock_guard one_at_a_time{creating_};
    used_on_shortage_.erase({device, pool});
    if (is_used) used_on_shortage_.emplace(device, pool);
  }

  // A free block of a pool that the program offers on a shortage, or null. No pool grows for it.
  void* allocate_on_shortage(DeviceIndex device, cudaStream_t stream, std::size_t bytes) {
    const std::lock_guard one_at_a_time{creating_};
    for (const auto& [its_device, pool] : used_on_shortage_) {
      if (its_device != device || !has_free_block(pool, stream, bytes)) continue;
      native_.beginAllocateToPool(device, pool, [caller = std::this_thread::get_id()](auto) {
        return caller == std::this_thread::get_id();
      });
      const auto close_it = c10::make_scope_exit([&, id = pool] {
        native_.endAllocateToPool(device, id);
        native_.releasePool(device, id);
      });
      return native_.raw_alloc_with_stream(bytes, stream);
    }
    return nullptr;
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

  [[nodiscard]] std::size_t held_bytes(DeviceIndex device) {
    return static_cast<std::size_t>(native_.getDeviceStats(device).reserved_bytes[0].current);
  }

  // The part of those that is not Cistern's: the segments of the program's sources.
  [[nodiscard]] std::size_t foreign_bytes(DeviceIndex device) {
    const std::size_t held = held_bytes(device);
    const std::lock_guard lock{mutex_};
    return held - std::min(held, lent_[device]);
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
      for (void* start : blocks) check(cistern_deallocate(queue_for{device, no_stream}, start));
    }
  }

private:
  using key = std::pair<DeviceIndex, MempoolId_t>;
  using source_ptr = std::shared_ptr<caching::CUDAAllocator>;

  static void assign(source_ptr& to, const source_ptr& from) { to = from; }
  static void assign(caching::CUDAAllocator*& to, const source_ptr& from) { to = from.get(); }

  // PyTorch keeps a block to its stream, and small requests to segments of their own.
  bool has_free_block(MempoolId_t pool, cudaStream_t stream, std::size_t bytes) {
    return std::ranges::any_of(native_.snapshot(pool).segments, [&](const auto& segment) {
      return segment.stream == stream && segment.is_large == (bytes > largest_small_block) &&
             std::ranges::any_of(segment.blocks,
                                 [&](const auto& b) { return !b.active && b.size >= bytes; });
    });
  }

  // PyTorch calls these two under its allocator's lock, so neither may run Python.
  void* lend(std::size_t bytes, DeviceIndex device) {
    finish_frees();
    try {
      void* const segment = allocate_for(device, no_stream, bytes, false).block;
      const std::lock_guard lock{mutex_};
      lent_[device] += bytes;
      return segment;
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  // It expects this to wait for the device, as cudaFree does.
  void take_back(void* segment, std::size_t bytes, DeviceIndex device) {
    {
      const std::lock_guard lock{mutex_};
      lent_[device] -= bytes;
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
  std::set<key> used_on_shortage_;

  std::atomic<bool> any_is_open_{false};
  std::mutex mutex_;  // never held across a call to PyTorch's allocator
  std::multimap<key, filter> open_;
  std::map<DeviceIndex, std::size_t> lent_;
  std::map<DeviceIndex, std::vector<void*>> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::set<DeviceIndex> users_of_peers_;
};

}  // namespace cistern::torch_plugin
