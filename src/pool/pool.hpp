#pragma once

#include <cistern/statistics.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "pool/backing.hpp"
#include "pool/budget.hpp"
#include "pool/lane.hpp"
#include "pool/survey.hpp"

namespace cistern::core {

struct pool_settings {
  bool caching = true;  // if not, every block is a driver allocation of its own
  bool virtual_backing = false;
  std::size_t budget = unlimited;
  std::shared_ptr<core::budget> device_budget{};
  std::size_t release_threshold = unlimited;
  std::size_t pending_limit = 64 * MiB;
  std::size_t crowd = 65536;                            // see lane
  std::function<bool(std::size_t)> on_out_of_memory{};  // true: try again
};

// Decides which block is safe to hand out, when to grow and when to give back. Thread-safe.
//
// A hit takes one lane's lock and nothing else. The other members are in three files:
// pool.cpp (lanes and live blocks), miss.cpp (finding memory) and trim.cpp (giving it back).
// Locks nest as mutex_, then lanes in the order of lanes_. None is held across a call to a
// device or to the user.
class pool final : public budget_holder {
public:
  static std::shared_ptr<pool> create(std::shared_ptr<memory_source> source,
                                      pool_settings settings);
  pool(std::shared_ptr<memory_source> source, pool_settings settings);
  ~pool() override;

  // With `queue_order`, and if the queue is in-order, the lane's blocks are ready only for work
  // submitted to that queue. Otherwise they are idle.
  lane& open_lane(std::shared_ptr<timeline> queue, bool queue_order);

  // The lane's live blocks stay valid. Calls no device.
  void close_lane(lane& l);

  // Throws out_of_memory.
  [[gnu::always_inline]] address allocate(lane& l, request r) {
    address start = 0;
    {
      const std::lock_guard lock{l};
      start = l.allocate(r, true);
    }
    if (start == 0) [[unlikely]] {
      start = allocate_on_miss(l, r);
    }
    if (l.live_bytes() > l.notes.ceiling.get()) [[unlikely]] {
      note_peak(l);
    }
    return start;
  }

  // Frees a block that came from this lane and that only its queue used. False for any other.
  [[gnu::always_inline]] static bool deallocate(lane& l, address start) {
    const std::lock_guard lock{l};
    return l.deallocate(start);
  }

  // Asks the devices about a lane's parked blocks and its free blocks of some size, then frees the
  // parked ones that have finished.
  void collect(lane& l, std::size_t free_blocks_from = unlimited);

  // Frees any block, on any queue. `events`, if given, is further work that uses the block; on an
  // out-of-order queue it stands in for the queue. False if no live block starts there.
  bool deallocate(const std::shared_ptr<timeline>& queue, address start,
                  const std::shared_ptr<timeline>& events = {});

  // What such a free would have to wait for. Nothing if no live block starts there.
  std::optional<obligations> owed_at_free(const std::shared_ptr<timeline>& queue, address start,
                                          const std::shared_ptr<timeline>& events = {});

  // Frees a block that the caller knows to be idle.
  bool deallocate_idle(address start);

  // Changes a live block's size without moving it, if it can. `queue` is declared on it first.
  // What is added is ready in the order of the block's own queue, or idle if `must_be_idle`.
  bool resize(const std::shared_ptr<timeline>& queue, address start, std::size_t bytes,
              bool must_be_idle);

  // The live block around any address, with its requested size.
  std::optional<range> find(address where);

  // The same within one lane; empty if there is none.
  static range find(lane& l, address where);

  // As find(); also orders `queue` after the block's previous life, and holds the block at its
  // free until that queue has passed.
  std::optional<range> declare(const std::shared_ptr<timeline>& queue, address where);

  // Grows until `bytes` are reserved, and keeps that much until trim() or pressure.
  void reserve(std::size_t bytes);

  std::size_t trim(std::size_t keep) override;

  // Gives back idle memory above the release threshold. Never waits for a queue.
  void shed();

  void set_budget(std::size_t bytes);
  [[nodiscard]] std::size_t budget_limit() const { return budget_.limit(); }

  [[nodiscard]] statistics stats();
  void validate();

private:
  // pool.cpp
  template <class Visit>
  bool visit_live(address where, bool interior, Visit visit);
  lane_list all_lanes();
  void note_peak(lane& l);
  demand current_demand();
  [[nodiscard]] demand demand_of_lanes() const;  // under mutex_
  void forget_abandoned_users(address start);
  void poll(const obligations& owed);
  void wait(const obligations& owed);
  void order_after(timeline& queue, const obligations& owed);

  // miss.cpp
  class miss;
  [[gnu::noinline]] address allocate_on_miss(lane& l, request r);
  [[nodiscard]] std::size_t limit() const;
  [[nodiscard]] std::size_t slab_unit() const;
  [[nodiscard]] std::string explain_shortage(std::size_t bytes);

  // trim.cpp
  struct give_back_terms {
    survey::scope what = survey::scope::idle;  // the wider scopes wait on the host
    std::size_t enough = unlimited;            // stop after this many bytes
    std::size_t worthwhile = 0;                // do nothing for fewer
    std::size_t keep = 0;                      // never reserve less than this
    const lane* on_behalf_of = nullptr;
    std::size_t smallest_piece = granule;  // overlook smaller free blocks
  };
  static void reap(lane& l);
  std::size_t give_back(const lane_list& lanes, const give_back_terms& terms);
  std::size_t give_back_idle(std::size_t keep);
  void put_aside(const claim& c);

  const std::shared_ptr<memory_source> source_;
  const pool_settings settings_;
  budget budget_;
  const std::unique_ptr<backing> backing_;

  std::mutex mutex_;
  const std::shared_ptr<lane> common_;  // what belongs to no queue; first in lanes_
  lane_list lanes_;
  std::size_t peak_live_ = 0;

  std::atomic<std::size_t> floor_{0};  // reserved ahead
  std::atomic<std::uint64_t> queue_calls_{0};
};

}  // namespace cistern::core
