#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "runtime/error_log.hpp"
#include "transfer/route_timer.hpp"
#include "transfer/staging.hpp"
#include "transfer/transfer.hpp"

namespace cistern::transfer {

// Pinned memory straight from the driver. It waits for its last use before it goes.
class pinned_block {
public:
  // Throws out_of_memory.
  pinned_block(const sycl::context& context, std::size_t size);
  pinned_block(const pinned_block&) = delete;
  pinned_block& operator=(const pinned_block&) = delete;
  ~pinned_block();

  const std::span<std::byte> bytes;
  std::optional<sycl::event> last_use;

private:
  sycl::context context_;
};

// The pinned memory, queue and threads through which one context's pageable data passes.
class engine final : public detail::context_service {
public:
  explicit engine(const detail::context_state& home) : home_{home} {}

  static engine& of(const queue_state& q);

  // Of the pinned memory, a fifth is for the rounds of batches, and the rest for the ring.
  static std::size_t round_size(const transfer_options& limits);

  std::size_t trim() override;

  // Returns the last trip once the copy has finished. Throws out_of_memory before it has begun.
  sycl::event stage(core::direction way, const core::strided& pageable, const core::strided& device,
                    const transfer_options& limits, std::size_t threads);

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

  const detail::context_state& home_;
  std::mutex mutex_;
  std::optional<pinned_block> ring_;
  std::size_t next_in_ring_ = 0;
  std::deque<std::unique_ptr<pinned_block>> rounds_;  // least recently used first

  // Of the engine's own, so that nothing that the user submits meanwhile gets in between.
  std::optional<sycl::queue> queue_;
  std::shared_ptr<detail::error_log> errors_ = std::make_shared<detail::error_log>(nullptr);
};

}  // namespace cistern::transfer
