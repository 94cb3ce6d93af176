#include "order/timeline.hpp"

#include "order/dependencies.hpp"

#include <cistern/error.hpp>

#include <cassert>
#include <utility>

namespace cistern::core {
namespace {

std::atomic<std::uint64_t> next_id{1};

// Nothing is submitted to it, so nothing of it can be held back on the device.
class derived_timeline final : public timeline {
public:
  explicit derived_timeline(std::function<marker_ptr()> source)
      : timeline{false}, source_{std::move(source)} {}

private:
  marker_ptr submit_marker() override { return source_(); }
  void submit_wait(marker& point) override { point.wait(); }

  std::function<marker_ptr()> source_;
};

struct dependency_marker final : marker {
  explicit dependency_marker(dependencies all) : work{std::move(all)} {}
  bool reached() override {
    work.poll();
    return work.met();
  }
  void wait() override { work.wait(); }

  dependencies work;
};

}  // namespace

timeline::timeline(bool in_order) : in_order_{in_order}, id_{next_id++} {}

bool timeline::poll(epoch t) {
  bool busy = false;
  while (!passed(t) && !busy) {
    const mark oldest = first_mark_from(0);
    if (!oldest.point) break;
    busy = !oldest.point->reached();
    if (!busy) note_passed(oldest.covers);
  }
  if (passed(t) || first_mark_from(t).point) return passed(t);

  if (const epoch asked = now_++; !busy && is_known_idle()) {
    note_passed(asked);
  } else if (const mark fresh = new_mark(); fresh.point && !busy) {
    if (fresh.point->reached_promptly()) note_passed(fresh.covers);
  }
  return passed(t);
}

void timeline::wait(epoch t) {
  if (passed(t)) return;
  const mark m = mark_for(t);
  m.point->wait();
  note_passed(m.covers);
}

void timeline::follow(timeline& other, epoch t) {
  if (other.passed(t) || (&other == this && in_order_)) return;
  {
    const std::lock_guard lock{mutex_};
    if (followed_id_ == other.id_ && followed_until_ >= t) return;
  }
  other.retire_finished_marks();
  if (other.passed(t)) return;

  const mark m = other.mark_for(t);
  submit_wait(*m.point);
  const std::lock_guard lock{mutex_};
  followed_id_ = other.id_;
  followed_until_ = m.covers;
}

void timeline::mark_now() {
  retire_finished_marks();
  new_mark();
}

// This keeps their number bounded in a program that never polls. A marker answers for the earlier
// ones, so only every few are asked.
void timeline::retire_finished_marks() {
  constexpr std::size_t at_a_time = 8;
  for (;;) {
    std::unique_lock lock{mutex_};
    if (outstanding_.size() < at_a_time) return;
    const auto [covers, point] = *std::next(outstanding_.begin(), at_a_time - 1);
    lock.unlock();
    if (!point->reached()) return;
    note_passed(covers);
  }
}

timeline::mark timeline::first_mark_from(epoch t) {
  const std::lock_guard lock{mutex_};
  const auto found = outstanding_.lower_bound(t);
  return found == outstanding_.end() ? mark{} : mark{found->first, found->second};
}

// The clock ticks before the marker is submitted. Whoever read the old time had submitted their
// work by then, so the marker lies behind it.
timeline::mark timeline::new_mark() {
  const epoch covers = now_++;
  marker_ptr point = submit_marker();
  if (point) {
    const std::lock_guard lock{mutex_};
    outstanding_.emplace(covers, point);
  }
  return {covers, std::move(point)};
}

timeline::mark timeline::mark_for(epoch t) {
  mark m = first_mark_from(t);
  if (!m.point) m = new_mark();
  if (!m.point) {
    throw unsupported{
        "this call must wait for a queue that is recording a graph; make it before "
        "the recording begins or after it ends"};
  }
  assert(m.covers >= t);
  return m;
}

void timeline::note_passed(epoch t) {
  assert(t < now_);                 // work may yet be submitted in the present epoch
  decltype(outstanding_) finished;  // destroyed after the lock is released
  const std::lock_guard lock{mutex_};
  if (!passed(t)) passed_.store(t, std::memory_order_release);
  while (!outstanding_.empty() && outstanding_.begin()->first <= t) {
    finished.insert(outstanding_.extract(outstanding_.begin()));
  }
}

std::shared_ptr<timeline> timeline_of(marker_ptr point) {
  return std::make_shared<derived_timeline>([point = std::move(point)] { return point; });
}

std::shared_ptr<timeline> joint_timeline(std::function<dependencies()> work_so_far) {
  return std::make_shared<derived_timeline>([work_so_far = std::move(work_so_far)] {
    return std::make_shared<dependency_marker>(work_so_far());
  });
}

}  // namespace cistern::core
