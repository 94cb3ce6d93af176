#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "device/device.hpp"
#include "engine/transfer/staging.hpp"

namespace cistern::engine {

// Pinned memory from no pool. It waits for its last use before it goes.
class pinned_block {
public:
  // Throws out_of_memory.
  pinned_block(core::memory_source& pinned, std::size_t size);
  pinned_block(const pinned_block&) = delete;
  pinned_block& operator=(const pinned_block&) = delete;
  ~pinned_block();

  const std::span<std::byte> bytes;
  core::marker_ptr last_use;

private:
  core::memory_source& source_;
};

// The pinned memory, the stream and the threads through which one context's pageable data passes.
// It takes each on first need. Thread-safe.
class stager {
public:
  stager(core::context_api& context, core::memory_source& pinned)
      : context_{context}, pinned_{pinned} {}

  // Of the pinned memory, a fifth is for the rounds of batches, and the rest for the ring.
  static std::size_t round_size(const transfer_options& limits);
  // Gives the pinned memory back, and returns its size.
  std::size_t trim();

  // Counts a copy that could be staged. Pinning the ring and starting the threads take as long as
  // staging saves on about twice the ring's size, so the copies up to that much are not worth it.
  bool pays_off(std::size_t bytes, const transfer_options& limits) {
    return (bytes_seen_ += bytes) > 3 * limits.pinned_bytes / 2;
  }

  // Returns the last trip once the copy has finished. Throws out_of_memory before it has begun.
  core::marker_ptr stage(core::direction way, const core::strided& pageable,
                         const core::strided& device, const transfer_options& limits,
                         std::size_t threads);

  // The same for any end on the host. Where no memory can be pinned, the ring is pageable.
  void stage(core::direction way, const core::host_end& host, std::span<std::byte> device,
             const transfer_options& limits, std::size_t threads);
  // The same where the host can touch the other end, which then needs no ring.
  void copy_in_place(const core::host_end& host, std::span<std::byte> memory, std::size_t threads);

  // As core::populate.
  void populate(std::span<std::byte> fresh, std::size_t threads);

  // Calls use(block) with an idle block of round_size(), and has the threads to itself meanwhile.
  template <class Use>
  void with_round(const transfer_options& limits, Use use) {
    const std::lock_guard lock{mutex_};
    use(idle_round(limits));
  }

  core::thread_pool helpers;  // run jobs only from within the calls above

private:
  std::span<std::byte> ring_for(std::size_t bytes, const transfer_options& limits);
  core::marker_ptr send(core::direction way, const auto& host, const core::strided& device,
                        std::span<std::byte> ring, std::size_t threads);
  pinned_block& idle_round(const transfer_options& limits);

  core::context_api& context_;
  core::memory_source& pinned_;
  std::atomic<std::size_t> bytes_seen_{0};
  std::mutex mutex_;
  // Its own, so that nothing that the program submits meanwhile gets in between.
  std::shared_ptr<core::stream> stream_;
  std::optional<pinned_block> ring_;
  std::size_t next_in_ring_ = 0;
  std::deque<std::unique_ptr<pinned_block>> rounds_;  // least recently used first
};

}  // namespace cistern::engine
