#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "pool/backing.hpp"
#include "pool/heap_set.hpp"

namespace cistern::core {

struct pool_settings {
  bool caching = true;       // if not, a freed block goes back to the driver
  bool shared_slabs = true;  // if not, or without caching, every block is a slab of its own
  bool virtual_backing = false;
  std::size_t budget = unlimited;
  std::shared_ptr<core::budget> device_budget{};
  std::shared_ptr<core::budget> capacity{};  // if other pools draw on the same memory
  std::size_t most_allowance = 0;            // see backing::allowance()
  std::size_t release_threshold = unlimited;
  std::size_t pending_limit = 64 * MiB;
  std::size_t lead_in = 0;                                    // see slab_options
  std::size_t small_below = tuning::largest_small_block + 1;  // see heap_rules
};

// The pool's calls to queues, which it counts for its statistics.
class queue_calls {
public:
  void poll(const dependencies& work) {
    if (count(work)) work.poll();
  }
  void wait(const dependencies& work) {
    if (count(work)) work.wait();
  }
  // Makes work submitted to `queue` from now on wait for `work`, on the device.
  void order_after(timeline& queue, const dependencies& work) {
    if (!work.precede(queue) && count(work)) work.order_before(queue);
  }
  [[nodiscard]] std::uint64_t total() const { return total_; }

private:
  bool count(const dependencies& work) {
    if (!work.empty()) total_ += work.size();
    return !work.empty();
  }

  std::atomic<std::uint64_t> total_{0};
};

// What one pool holds: memory from the driver, and the heaps among which that is divided. The
// parts of a suballocator all work on this.
struct holdings {
  holdings(std::shared_ptr<memory_source> from, const pool_settings& options);

  [[nodiscard]] std::vector<queue_heap*> all_heaps() {
    const std::lock_guard lock{heaps};
    return heaps.all();
  }
  [[nodiscard]] std::size_t live_bytes();
  [[nodiscard]] bool shares_slabs() const { return settings.caching && settings.shared_slabs; }

  // Call when a heap's live bytes have risen.
  void note_live_bytes(queue_heap& h) {
    if (h.live_bytes() > h.notes.ceiling.get()) [[unlikely]] {
      raise_ceiling(h);
    }
  }
  // Brings the heaps' rules up to date with the peak, the limit and the floor.
  void update_rules();
  // Those of the statistics, of live and of reserved bytes.
  void reset_peaks();

  const std::shared_ptr<memory_source> source;
  const pool_settings settings;
  limits bounds;
  const std::unique_ptr<backing> units;
  heap_set heaps;
  queue_calls queues;
  std::atomic<std::size_t> floor{0};  // bytes that were reserved ahead, and are kept

private:
  void raise_ceiling(queue_heap& h);
};

}  // namespace cistern::core
