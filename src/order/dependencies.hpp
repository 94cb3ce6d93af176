#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "base/text.hpp"
#include "order/timeline.hpp"

namespace cistern::core {

// The epochs that must pass before a piece of memory may have a new user.
//
// A dependency keeps its queue alive, so destroying one may destroy a SYCL queue. Let them go out
// of scope outside any lock.
class dependencies {
public:
  void add(const std::shared_ptr<timeline>& queue, epoch due) {
    if (!queue || queue->passed(due)) return;
    // Duplicates are harmless, so a short look back is enough, and adding stays constant time.
    const auto recent = items_.size() > 8 ? items_.end() - 8 : items_.begin();
    const auto same = std::find_if(recent, items_.end(), [&](auto& i) { return i.queue == queue; });
    if (same == items_.end()) {
      items_.push_back({queue, due});
    } else {
      same->due = std::max(same->due, due);
    }
  }

  void add(const dependencies& others) {
    for (const item& i : others.items_) add(i.queue, i.due);
  }

  void clear() { items_.clear(); }

  [[nodiscard]] dependencies without(const timeline* queue) const {
    dependencies rest = *this;
    std::erase_if(rest.items_, [&](const item& i) { return i.queue.get() == queue; });
    return rest;
  }

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] bool is_just(const timeline& queue, epoch due) const {
    return items_.size() == 1 && items_[0].queue.get() == &queue && items_[0].due == due;
  }
  bool operator==(const dependencies&) const = default;

  // From what is already known: this never calls the device.
  [[nodiscard]] bool met() const {
    return std::ranges::all_of(items_, [](const item& i) { return i.queue->passed(i.due); });
  }

  // Whether work submitted to `queue` from now on is behind them all without a wait.
  [[nodiscard]] bool precede(const timeline& queue) const {
    return std::ranges::all_of(items_, [&](const item& i) {
      return (i.queue.get() == &queue && queue.in_order()) || i.queue->passed(i.due);
    });
  }

  // Whether one is on a queue that is recording a graph, and so cannot be waited for.
  [[nodiscard]] bool meet_a_recording() const {
    return std::ranges::any_of(items_, [](const item& i) { return i.queue->is_recording(); });
  }

  void poll() const {
    for (const item& i : items_) i.queue->poll(i.due);
  }

  void wait() const {
    for (const item& i : items_) i.queue->wait(i.due);
  }

  // For destructors: a queue that fails is reported, and the others are still waited for.
  void wait_despite_failures() const noexcept {
    for (const item& i : items_) warn_on_failure([&] { i.queue->wait(i.due); });
  }

  // Makes work submitted to `follower` from now on wait for them, on the device.
  void order_before(timeline& follower) const {
    for (const item& i : items_) follower.follow(*i.queue, i.due);
  }

private:
  struct item {
    std::shared_ptr<timeline> queue;
    epoch due;
    bool operator==(const item&) const = default;
  };
  std::vector<item> items_;
};

// A timeline that stands for several queues. Each of its markers calls `work_so_far`, and is
// reached when the work that this returned has finished.
std::shared_ptr<timeline> joint_timeline(std::function<dependencies()> work_so_far);

}  // namespace cistern::core
