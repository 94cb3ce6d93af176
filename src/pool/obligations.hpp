#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "pool/timeline.hpp"

namespace cistern::core {

// The moments that must pass before a piece of memory may have a new user.
//
// An obligation keeps its queue alive, so destroying one may destroy a SYCL queue. Let them go out
// of scope outside any lock.
class obligations {
public:
  void add(const std::shared_ptr<timeline>& queue, ticket due) {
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

  void add(const obligations& others) {
    for (const item& i : others.items_) add(i.queue, i.due);
  }

  [[nodiscard]] std::size_t size() const { return items_.size(); }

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

  void poll() const {
    for (const item& i : items_) i.queue->poll(i.due);
  }

  void wait() const {
    for (const item& i : items_) i.queue->wait(i.due);
  }

  void impose_on(timeline& follower) const {
    for (const item& i : items_) follower.follow(*i.queue, i.due);
  }

private:
  struct item {
    std::shared_ptr<timeline> queue;
    ticket due;
  };

  std::vector<item> items_;
};

}  // namespace cistern::core
