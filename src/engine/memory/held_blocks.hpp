#pragma once

#include <cistern/statistics.hpp>

#include <deque>
#include <functional>
#include <list>

#include "engine/queues/queue_state.hpp"

namespace cistern::engine {

// Holds on a pool's blocks. The program may free a block that a graph or another process still
// needs, but the free takes effect only when the last holder has let go. The count of holds is in
// the block's record; this keeps what is needed to end them. Thread-safe.
class held_blocks {
public:
  explicit held_blocks(resource& pool) : pool_{pool} {}

  void hold(core::address start);
  void let_go(core::address start);
  // Lets go once `has_ended`, which is asked now and from time to time.
  void let_go_when(core::address start, std::function<bool()> has_ended);
  // Holds a block for as long as an object lives.
  void hold_while_alive(core::address start, const std::weak_ptr<const void>& holder);

  // Notes the program's free of a live block. False, with nothing done, if nothing holds it.
  bool defer_free(queue_state& q, core::address start,
                  const std::shared_ptr<core::timeline>& events = {});
  // Makes a freed block live again, unless it has a second holder.
  bool revive(core::address start);

  // Frees a block that queues unknown to Cistern may be using. Only the driver's free can wait for
  // those, and it blocks, so the latest few are held and go to it when their work has long ended.
  void free_by_driver_later(queue_state& q, core::address start,
                            const std::shared_ptr<core::timeline>& events);

  // These return true if they let go of any. The first is cheap, and looks only now and then.
  bool let_go_of_ended();
  bool let_go_of_all_possible();

  [[nodiscard]] bool empty() const { return holds_ == 0; }
  // Whether a graph or an export holds any.
  [[nodiscard]] bool has_holders();
  // A freed block is pending, and not live.
  void correct(statistics& s) const;

private:
  struct ending_hold {
    core::address start;
    std::function<bool()> has_ended;
  };

  bool end_hold(core::address start);
  void note_not_freed(core::address start);
  bool ask_ending_holds();
  bool give_to_driver(std::size_t bytes_to_keep);

  resource& pool_;
  std::atomic<std::size_t> holds_{0};
  std::atomic<std::size_t> freed_bytes_{0};
  std::atomic<std::size_t> freed_blocks_{0};
  std::atomic<std::size_t> calls_until_asking_{0};

  std::mutex mutex_;
  std::list<ending_hold> ending_;
  std::deque<core::range> for_driver_;  // oldest first
  std::size_t bytes_for_driver_ = 0;
};

}  // namespace cistern::engine
