#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "device/device.hpp"
#include "engine/transfer/route_timer.hpp"

namespace cistern::engine {

// Pinned memory straight from the driver. It waits for its last use before it goes.
class pinned_block {
public:
  // Throws out_of_memory.
  pinned_block(core::context_api& context, std::size_t size);
  pinned_block(const pinned_block&) = delete;
  pinned_block& operator=(const pinned_block&) = delete;
  ~pinned_block();

  const std::span<std::byte> bytes;
  core::marker_ptr last_use;

private:
  core::context_api& context_;
};

// The pinned memory, the stream and the threads through which one context's pageable data passes.
// It takes each on first need. Thread-safe.
class stager {
public:
  explicit stager(core::context_api& context) : context_{context} {}

  // Of the pinned memory, a fifth is for the rounds of batches, and the rest for the ring.
  static std::size_t round_size(const transfer_options& limits);
  // Gives the pinned memory back, and returns its size.
  std::size_t trim();

  // Returns the last trip once the copy has finished. Throws out_of_memory before it has begun.
  core::marker_ptr stage(core::direction way, const core::strided& pageable,
                         const core::strided& device, const transfer_options& limits,
                         std::size_t threads);

  // Has the system provide fresh memory's pages, and leaves its contents undefined. The threads of
  // a staged download would all fault on one huge page at a time; here each has its own.
  void populate(std::span<std::byte> fresh, std::size_t threads);

  // Calls use(block) with an idle block of round_size(), and has the threads to itself meanwhile.
  template <class Use>
  void with_round(const transfer_options& limits, Use use) {
    const std::lock_guard lock{mutex_};
    use(idle_round(limits));
  }

  core::thread_pool helpers;  // run jobs only from within the calls above
  core::route_timer routes;

private:
  std::span<std::byte> ring_for(std::size_t bytes, const transfer_options& limits);
  pinned_block& idle_round(const transfer_options& limits);

  core::context_api& context_;
  std::mutex mutex_;
  // Its own, so that nothing that the program submits meanwhile gets in between.
  std::shared_ptr<core::stream> stream_;
  std::optional<pinned_block> ring_;
  std::size_t next_in_ring_ = 0;
  std::deque<std::unique_ptr<pinned_block>> rounds_;  // least recently used first
};

}  // namespace cistern::engine
