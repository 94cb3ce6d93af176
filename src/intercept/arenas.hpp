#pragma once

#include <cistern/cistern.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "api/cpp/hosting.hpp"
#include "intercept/protocol.hpp"

namespace cistern::intercept {

// What becomes of a block that is freed while the program's queues have work.
enum class freeing : std::uint8_t {
  like_driver,   // the free waits as the driver's would
  like_runtime,  // it does not, as the runtime's would not for so small a block
  async,         // it does not, because the user says so
};

// One kind of memory on one device in one context. No kernel ever runs on its own queues, so a
// block that is ready in their order is ready for everyone, and reuse needs no marker.
class arena {
public:
  arena(const sycl::context& c, const sycl::device& d, kind k, freeing how)
      : frees{how},
        context{c},
        device{d},
        program_queues{c, d},
        quiet{new_queue()},
        blocks{new_pool(k)} {}

  // A quiet queue for each of the program's, so that a trace can tell them apart.
  queue stand_in_for(std::size_t name) {
    constexpr std::size_t most = 256;
    const std::lock_guard lock{mutex_};
    if (const auto known = stand_ins_.find(name); known != stand_ins_.end()) return known->second;
    return stand_ins_.size() < most ? stand_ins_.emplace(name, new_queue()).first->second : quiet;
  }

  const freeing frees;
  const sycl::context context;
  const sycl::device device;
  const queue_group program_queues;
  const queue quiet;
  const pool blocks;

private:
  [[nodiscard]] queue new_queue() const {
    return queue{sycl::queue{context, device, sycl::property::queue::in_order{}}};
  }

  [[nodiscard]] pool new_pool(kind memory) const {
    if (frees == freeing::like_driver) return hosting::make_pool(quiet, memory);
    if (frees == freeing::like_runtime) return hosting::make_pool_without_waits(quiet, memory);
    return pool{quiet, memory, {.backing = backing::slabs}};
  }

  std::mutex mutex_;
  std::unordered_map<std::size_t, queue> stand_ins_;
};

// The arenas of a process, and what they have held at any one time. Thread-safe.
class arena_list {
public:
  std::shared_ptr<arena> find_or_make(const sycl::context& context, const sycl::device& device,
                                      kind memory, freeing how) {
    const auto matches = [&](const arena& a) {
      return a.context == context && a.device == device && a.blocks.memory_kind() == memory &&
             a.frees == how;
    };
    if (auto known = find(matches)) return known;
    drop_unused();
    const auto fresh = std::make_shared<arena>(context, device, memory, how);
    const std::lock_guard lock{mutex_};
    const auto rival = std::ranges::find_if(arenas_, [&](const auto& a) { return matches(*a); });
    return rival != arenas_.end() ? *rival : arenas_.emplace_back(fresh);
  }

  std::shared_ptr<arena> holder_of(const void* pointer) {
    return find([&](const arena& a) { return a.blocks.owns(pointer); });
  }

  // Only an allocation can set a peak.
  void note_allocation() {
    const std::lock_guard lock{mutex_};
    std::uint64_t live = 0;
    std::uint64_t reserved = 0;
    for (const auto& a : arenas_) {
      live += hosting::live_bytes(a->blocks);
      reserved += hosting::reserved_bytes(a->blocks);
    }
    totals_.peak_live_bytes = std::max(totals_.peak_live_bytes, live);
    totals_.peak_reserved_bytes = std::max(totals_.peak_reserved_bytes, reserved);
  }

  totals sum() {
    const std::lock_guard lock{mutex_};
    totals all = totals_;
    for (const auto& a : arenas_) all.driver_calls += a->blocks.stats().driver_calls();
    return all;
  }

private:
  std::shared_ptr<arena> find(auto matches) {
    const std::lock_guard lock{mutex_};
    const auto found = std::ranges::find_if(arenas_, [&](const auto& a) { return matches(*a); });
    return found != arenas_.end() ? *found : nullptr;
  }

  // Nobody reports that a context is finished with. One with no queue and no block probably is.
  void drop_unused() {
    std::unique_lock lock{mutex_};
    std::vector<std::shared_ptr<arena>> unused = arenas_;  // destroyed after the lock is released
    lock.unlock();
    std::erase_if(unused, [](const auto& a) { return hosting::has_members(a->program_queues); });
    const std::lock_guard relock{mutex_};
    for (const auto& a : unused) {
      const statistics s = a->blocks.stats();
      if (a.use_count() != 2 || s.live_blocks != 0 || std::erase(arenas_, a) == 0) continue;
      totals_.driver_calls += 2 * s.driver_allocations;  // what it still holds goes back now
    }
  }

  std::mutex mutex_;  // never held across a SYCL call
  std::vector<std::shared_ptr<arena>> arenas_;
  totals totals_;
};

}  // namespace cistern::intercept
