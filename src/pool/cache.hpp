#pragma once

#include <shared_mutex>

#include "pool/free_space.hpp"
#include "pool/holdings.hpp"

namespace cistern::core {

// The memory that a pool holds but that no live block uses: reclaiming pending blocks, releasing
// memory to the driver, and taking it ahead of need. Thread-safe.
class cache {
public:
  explicit cache(holdings& held) : held_{held} {}

  // ---- Pending blocks

  // Frees those of a heap that are known to be reusable. See queue_heap::reclaim for `followed`.
  static void reclaim_known(queue_heap& h, std::uint64_t followed = 0);
  // The same, after asking the queues how far they are.
  void reclaim(queue_heap& h);
  // The same, after waiting for the queues.
  void wait_for_pending(queue_heap& h);
  // What must pass for a heap's unused memory to be idle.
  static dependencies unfinished_work(queue_heap& h, std::optional<size_class> of = {});

  // ---- Releasing. These return the bytes released.

  // Until at most `keep` bytes are reserved, waiting for pending frees where that helps.
  std::size_t trim(std::size_t keep);
  // The same for idle memory alone, so it never waits for a queue.
  std::size_t release_idle(std::size_t keep);
  // The same, down to the release threshold.
  std::size_t release_surplus();
  // Whole unused units, from the highest address down, until they make `enough` bytes.
  std::size_t release_unused(bool idle_only, std::size_t enough);
  // These units, once they are idle.
  std::size_t release(std::vector<claim> units);

  // Frees a live block that is a slab of its own, and releases that slab at once, idle or not. It
  // is for drivers whose free waits for the work that uses the memory. False for any other block.
  bool release_block(range block);
  [[nodiscard]] bool is_whole_slab(range block) const;

  // While frozen, nothing is released. Freezing waits for a release that has begun.
  void set_frozen(bool frozen);

  // ---- Taking

  // Grows until `bytes` are reserved, and keeps that much until trim() or a shortage. Returns the
  // bytes that could not be had.
  [[nodiscard]] std::size_t reserve(std::size_t bytes);
  // Gives claimed memory to the heap that any queue may take it from.
  void put_in_common(const claim& c);

private:
  holdings& held_;
  std::shared_mutex releasing_;
  bool frozen_ = false;
};

}  // namespace cistern::core
