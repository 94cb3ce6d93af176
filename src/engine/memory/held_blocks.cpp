#include "engine/memory/held_blocks.hpp"

#include "engine/memory/resource.hpp"

namespace cistern::engine {

using core::block_record;

void held_blocks::hold(core::address start) {
  ++holds_;
  pool_.blocks().live.edit(start, [](block_record& record) { ++record.holds; });
}

// True if that was the last hold on a block that the program has freed. The block then counts as
// live again, for the caller to free.
bool held_blocks::end_hold(core::address start) {
  bool is_due = false;
  pool_.blocks().live.edit(start, [&](block_record& record) {
    is_due = --record.holds == 0 && std::exchange(record.is_freed, false);
  });
  --holds_;
  if (is_due) note_not_freed(start);
  return is_due;
}

void held_blocks::let_go(core::address start) {
  if (end_hold(start)) pool_.free_now(pool_.context.service_queue(), start);
}

void held_blocks::let_go_when(core::address start, std::function<bool()> has_ended) {
  if (has_ended()) return let_go(start);
  const std::lock_guard lock{mutex_};
  ending_.push_back({start, std::move(has_ended)});
}

void held_blocks::hold_while_alive(core::address start, const std::weak_ptr<const void>& holder) {
  hold(start);
  let_go_when(start, [holder] { return holder.expired(); });
}

bool held_blocks::defer_free(queue_state& q, core::address start,
                             const std::shared_ptr<core::timeline>& events) {
  const std::size_t bytes = pool_.find(start).value_or(core::range{}).size;
  bool is_held = false;
  pool_.blocks().live.edit(start, [&](block_record& record) {
    is_held = record.holds != 0;
    if (!is_held) return;
    record.is_freed = true;
    record.add_user(q.order);
    record.ready.add(events, core::only_epoch);
    freed_bytes_ += bytes;
    ++freed_blocks_;
  });
  return is_held;
}

bool held_blocks::revive(core::address start) {
  bool revived = false;
  pool_.blocks().live.edit(start, [&](block_record& record) {
    revived = record.holds == 1 && std::exchange(record.is_freed, false);
  });
  if (revived) note_not_freed(start);
  return revived;
}

void held_blocks::note_not_freed(core::address start) {
  freed_bytes_ -= pool_.find(start)->size;
  --freed_blocks_;
}

void held_blocks::free_by_driver_later(queue_state& q, core::address start,
                                       const std::shared_ptr<core::timeline>& events) {
  const core::range block = *pool_.find(start);
  give_to_driver(core::saturating_sub(pool_.blocks().held.settings.pending_limit, block.size));
  hold(start);
  defer_free(q, start, events);
  const std::lock_guard lock{mutex_};
  for_driver_.push_back(block);
  bytes_for_driver_ += block.size;
}

bool held_blocks::give_to_driver(std::size_t bytes_to_keep) {
  constexpr std::size_t most_blocks = 256;
  for (bool any = false;; any = true) {
    std::unique_lock lock{mutex_};
    if (bytes_for_driver_ <= bytes_to_keep && for_driver_.size() < most_blocks) return any;
    const core::range oldest = for_driver_.front();
    for_driver_.pop_front();
    bytes_for_driver_ -= oldest.size;
    lock.unlock();
    if (!end_hold(oldest.start)) continue;
    queue_state& service = pool_.context.service_queue();
    pool_.work_on(service, oldest.start).wait();
    if (!pool_.free_by_driver(service, oldest.start)) pool_.free_now(service, oldest.start);
  }
}

// Asking once in a number of calls that grows with the holds keeps the cost of each call constant.
bool held_blocks::let_go_of_ended() {
  if (empty()) return false;
  const std::size_t left = calls_until_asking_;
  if (left == 0) return ask_ending_holds();
  calls_until_asking_ = left - 1;
  return false;
}

bool held_blocks::let_go_of_all_possible() {
  const bool any = ask_ending_holds();
  return give_to_driver(0) || any;
}

bool held_blocks::ask_ending_holds() {
  std::list<ending_hold> ended;
  std::unique_lock lock{mutex_};
  for (auto next = ending_.begin(); next != ending_.end();) {
    const auto one = next++;
    if (one->has_ended()) ended.splice(ended.end(), ending_, one);
  }
  calls_until_asking_ = ending_.size() / 16;
  lock.unlock();
  for (const ending_hold& e : ended) let_go(e.start);
  return !ended.empty();
}

bool held_blocks::has_holders() {
  const std::lock_guard lock{mutex_};
  return holds_ > for_driver_.size();
}

void held_blocks::correct(statistics& s) const {
  s.live_bytes = core::saturating_sub(s.live_bytes, freed_bytes_);
  s.live_blocks = core::saturating_sub(s.live_blocks, freed_blocks_);
  s.pending_bytes += freed_bytes_;
}

}  // namespace cistern::engine
