#pragma once

#include <cistern/error.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "heap/block.hpp"
#include "order/dependencies.hpp"

namespace cistern::core {

// The blocks that a graph or another process still needs. The program may free one, but the pool
// hears of that only when the last of those has let go. Thread-safe.
class retained_blocks {
public:
  void retain(address start) {
    const std::lock_guard lock{mutex_};
    ++blocks_[start].holders;
    any_ = true;
  }

  [[nodiscard]] bool contains(address start) {
    if (!any_) return false;
    const std::lock_guard lock{mutex_};
    return blocks_.contains(start);
  }

  // Notes a free that follows `work`. False if the block is not retained.
  bool defer_free(address start, const dependencies& work) {
    const std::lock_guard lock{mutex_};
    const auto found = blocks_.find(start);
    if (found == blocks_.end()) return false;
    if (std::exchange(found->second.is_freed, true))
      throw invalid_pointer{fmt::format("cannot free {}: it was freed already", pointer_to(start))};
    found->second.work.add(work);
    return true;
  }

  // Makes a freed block live again, unless it has a second holder.
  bool revive(address start) {
    const std::lock_guard lock{mutex_};
    entry& e = blocks_.at(start);
    return e.holders == 1 && std::exchange(e.is_freed, false);
  }

  // The holder's last use is `work`. If the block is now to be freed, returns what that must
  // follow.
  [[nodiscard]] std::optional<dependencies> let_go(address start, const dependencies& work = {}) {
    entry last;  // destroyed after the lock is released
    const std::lock_guard lock{mutex_};
    entry& e = blocks_.at(start);
    e.work.add(work);
    if (--e.holders != 0) return std::nullopt;
    last = std::move(blocks_.extract(start).mapped());
    any_ = !blocks_.empty();
    return last.is_freed ? std::optional{std::move(last.work)} : std::nullopt;
  }

  // What the deferred frees, and the holders that have let go, have left running.
  [[nodiscard]] dependencies work() {
    dependencies all;
    const std::lock_guard lock{mutex_};
    for (const auto& [start, e] : blocks_) all.add(e.work);
    return all;
  }

private:
  struct entry {
    std::size_t holders = 0;
    bool is_freed = false;
    dependencies work;
  };

  std::mutex mutex_;
  std::map<address, entry> blocks_;
  std::atomic<bool> any_{false};
};

}  // namespace cistern::core
