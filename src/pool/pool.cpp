// The pool's lanes and live blocks.
#include "pool/pool.hpp"

#include <cistern/error.hpp>

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace cistern::core {
namespace {

struct debts {
  ticket to_own_queue = 0;
  obligations to_others;
};

debts debts_at_free(const lane& home, const block& b, const std::shared_ptr<timeline>& queue,
                    const std::shared_ptr<timeline>& events) {
  debts result{0, home.owed_to_others(b)};
  result.to_others.add(events, 1);
  // A marker on an out-of-order queue is a barrier, which given events make unnecessary.
  const bool excused = events && !queue->in_order();
  if (queue == home.queue()) {
    result.to_own_queue = excused ? b.stamp : queue->now();
    return result;
  }
  if (home.queue()) result.to_own_queue = home.queue()->now();
  if (!excused) result.to_others.add(queue, queue->now());
  return result;
}

layout layout_for(const pool_settings& settings) {
  if (settings.virtual_backing) return layout::one_range;
  return settings.caching ? layout::fitted_slabs : layout::plain;
}

}  // namespace

std::shared_ptr<pool> pool::create(std::shared_ptr<memory_source> source, pool_settings settings) {
  auto result = std::make_shared<pool>(std::move(source), std::move(settings));
  result->budget_.enrol(result);
  return result;
}

pool::pool(std::shared_ptr<memory_source> source, pool_settings settings)
    : source_{std::move(source)},
      settings_{std::move(settings)},
      budget_{settings_.budget, settings_.device_budget},
      backing_{settings_.virtual_backing ? make_virtual_backing(*source_, budget_)
                                         : make_slab_backing(*source_, budget_)},
      common_{std::make_shared<lane>(nullptr, false, layout::plain, 0)},
      lanes_{common_} {}

// The backing gives everything back after this, so every queue must be done with it.
pool::~pool() {
  try {
    obligations owed;
    for (const auto& l : lanes_) {
      l->blocks().for_each([&](const block& b, address) {
        const bool live = b.state == block::status::live;
        owed.add(l->queue(), live && l->queue() ? l->queue()->now() : b.stamp);
        if (live) owed.add(l->owed_to_others(b));
        if (b.state == block::status::taken) owed.add(l->owed_elsewhere(b));
      });
    }
    owed.wait();
  } catch (const std::exception& failure) {
    warn(failure.what());
  }
}

lane& pool::open_lane(std::shared_ptr<timeline> queue, bool queue_order) {
  const bool ordered = queue_order && queue->in_order() && settings_.caching;
  auto fresh =
      std::make_shared<lane>(std::move(queue), ordered, layout_for(settings_), settings_.crowd);
  const std::lock_guard lock{mutex_};
  return *lanes_.emplace_back(std::move(fresh));
}

void pool::close_lane(lane& l) {
  std::shared_ptr<lane> closed;  // these two are destroyed after the locks are released
  std::vector<obligations> spent;
  const std::lock_guard lock{mutex_};
  const auto entry = std::ranges::find(lanes_, &l, &std::shared_ptr<lane>::get);
  closed = *entry;
  const std::lock_guard common_lock{*common_};
  const std::lock_guard lane_lock{l};
  spent = common_->inherit(l);
  lanes_.erase(entry);
}

lane_list pool::all_lanes() {
  const std::lock_guard lock{mutex_};
  return lanes_;
}

// Calls visit(lane, block) under the lane's lock.
template <class Visit>
bool pool::visit_live(address where, bool interior, Visit visit) {
  const std::lock_guard lock{mutex_};
  for (const auto& l : lanes_) {
    const std::lock_guard lane_lock{*l};
    if (block* b = interior ? l->live_around(where) : l->live_at(where)) {
      visit(*l, *b);
      return true;
    }
  }
  return false;
}

bool pool::deallocate(const std::shared_ptr<timeline>& queue, address start,
                      const std::shared_ptr<timeline>& events) {
  lane::declaration spent;
  return visit_live(start, false, [&](lane& home, block& b) {
    debts d = debts_at_free(home, b, queue, events);
    spent = home.deallocate(b, d.to_own_queue, std::move(d.to_others));
  });
}

std::optional<obligations> pool::owed_at_free(const std::shared_ptr<timeline>& queue, address start,
                                              const std::shared_ptr<timeline>& events) {
  std::optional<obligations> owed;
  visit_live(start, false, [&](lane& home, block& b) {
    debts d = debts_at_free(home, b, queue, events);
    d.to_others.add(home.queue(), d.to_own_queue);
    owed = std::move(d.to_others);
  });
  return owed;
}

bool pool::deallocate_idle(address start) {
  lane::declaration spent;
  return visit_live(start, false, [&](lane& home, block& b) { spent = home.deallocate(b, 0, {}); });
}

bool pool::resize(const std::shared_ptr<timeline>& queue, address start, std::size_t bytes,
                  bool must_be_idle) {
  if (!settings_.caching || !declare(queue, start)) return false;
  std::shared_ptr<lane> resized;
  visit_live(start, false, [&](lane& home, block& b) {
    if (must_be_idle && bytes > b.size && b.after->is_free() && !home.is_idle(*b.after)) return;
    if (home.resize(b, bytes, home.owed_to_others(b))) {
      resized = *std::ranges::find(lanes_, &home, &std::shared_ptr<lane>::get);
    }
  });
  if (resized) note_peak(*resized);
  return resized != nullptr;
}

std::optional<range> pool::find(address where) {
  std::optional<range> found;
  visit_live(where, true, [&](lane&, block& b) { found = {b.start, b.requested()}; });
  return found;
}

range pool::find(lane& l, address where) {
  const std::lock_guard lock{l};
  const block* b = l.live_around(where);
  return b != nullptr ? range{b->start, b->requested()} : range{};
}

std::optional<range> pool::declare(const std::shared_ptr<timeline>& queue, address where) {
  std::optional<range> found;
  obligations owed;
  std::size_t users = 0;
  visit_live(where, true, [&](lane& home, block& b) {
    found = {b.start, b.requested()};
    if (queue == home.queue()) return;
    owed = home.previous_life(b);
    users = home.declare(b, queue);
  });
  order_after(*queue, owed);
  if (found && users >= 16 && std::has_single_bit(users)) forget_abandoned_users(found->start);
  return found;
}

// A long-lived block must not keep alive every short-lived queue that ever used it.
void pool::forget_abandoned_users(address start) {
  std::vector<std::shared_ptr<timeline>> users;
  visit_live(start, false, [&](lane& home, block& b) { users = home.further_users(b); });
  for (const auto& user : users) {
    if (!user->abandoned() || !user->poll(user->now())) continue;
    visit_live(start, false, [&](lane& home, block& b) { home.forget_user(b, *user); });
  }
}

// Each lane has a ceiling below which it cannot set a peak, so a hit touches nothing shared. The
// slack under the peak is shared out among this thread's lanes. Other threads' lanes keep their
// ceilings: that makes concurrent peaks approximate, and keeps threads out of each other's way.
void pool::note_peak(lane& l) {
  const std::thread::id me = std::this_thread::get_id();
  l.notes.thread.set(me);

  const std::lock_guard lock{mutex_};
  std::size_t live = 0;
  std::size_t mine = 0;
  for (const auto& other : lanes_) {
    live += other->live_bytes();
    mine += other->notes.thread.get() == me ? 1U : 0U;
  }
  const bool is_new = live > peak_live_;
  peak_live_ = std::max(peak_live_, live);
  const std::size_t share = (peak_live_ - live) / std::max<std::size_t>(mine, 1);
  const demand all = demand_of_lanes();
  for (const auto& other : lanes_) {
    lane_notes& notes = other->notes;
    if (notes.thread.get() != me) continue;
    const std::size_t own = other->live_bytes();
    if (is_new || own > notes.peak_live.get()) {
      const std::lock_guard lane_lock{*other};
      notes.peak_live.set(std::max(notes.peak_live.get(), own));
      notes.slabs.note_demand(notes.peak_live.get(), all);
    }
    notes.ceiling.set(std::min(own + share, notes.peak_live.get()));
  }
}

demand pool::current_demand() {
  const std::lock_guard lock{mutex_};
  return demand_of_lanes();
}

demand pool::demand_of_lanes() const {
  demand all{.peak = peak_live_, .peak_reserved = backing_->peak_reserved(), .limit = limit()};
  for (const auto& l : lanes_)
    all.separate_peaks += std::max(l->notes.peak_live.get(), l->live_bytes());
  return all;
}

void pool::poll(const obligations& owed) {
  queue_calls_ += owed.size();
  owed.poll();
}

void pool::wait(const obligations& owed) {
  queue_calls_ += owed.size();
  owed.wait();
}

void pool::order_after(timeline& queue, const obligations& owed) {
  if (owed.precede(queue)) return;
  queue_calls_ += owed.size();
  owed.impose_on(queue);
}

statistics pool::stats() {
  statistics result;
  const std::lock_guard lock{mutex_};
  for (const auto& l : lanes_) {
    const std::lock_guard lane_lock{*l};
    result.live_bytes += l->live_bytes();
    result.live_blocks += l->live_count();
    result.pending_bytes += l->parked_bytes();
    result.allocations += l->allocations();
    result.largest_free_bytes =
        std::max(result.largest_free_bytes, l->blocks().free_blocks().largest());
  }
  peak_live_ = std::max(peak_live_, result.live_bytes);
  result.peak_live_bytes = peak_live_;
  result.queue_calls = queue_calls_;
  backing_->report(result);
  return result;
}

void pool::validate() {
  for (const auto& l : all_lanes()) {
    const std::lock_guard lock{*l};
    l->validate();
  }
}

}  // namespace cistern::core
