#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "heap/block.hpp"

namespace cistern::engine {

// The host ranges that the program has asked to have pinned. Thread-safe.
class pinned_ranges {
public:
  struct entry {
    core::range memory;
    bool is_pinned;  // the runtime may have done nothing
  };

  // False if it overlaps another.
  bool add(core::range memory) {
    const std::lock_guard lock{mutex_};
    if (last_overlapping(memory)) return false;
    entries_.emplace(memory.start, entry{memory, false});
    return any_ = true;
  }

  void note_pinned(core::address start) {
    const std::lock_guard lock{mutex_};
    entries_.at(start).is_pinned = true;
  }

  void remove(core::address start) {
    const std::lock_guard lock{mutex_};
    entries_.erase(start);
    any_ = !entries_.empty();
  }

  // One that is really pinned and overlaps `memory`, or else an empty range.
  [[nodiscard]] core::range pinned_part_of(core::range memory) const {
    if (!any_) return {};
    const std::lock_guard lock{mutex_};
    while (const auto found = last_overlapping(memory)) {
      if (found->is_pinned) return found->memory;
      if (found->memory.start <= memory.start) break;
      memory.size = found->memory.start - memory.start;
    }
    return {};
  }

private:
  [[nodiscard]] std::optional<entry> last_overlapping(core::range memory) const {
    const auto above = entries_.lower_bound(memory.end());
    if (above == entries_.begin() || std::prev(above)->second.memory.end() <= memory.start)
      return std::nullopt;
    return std::prev(above)->second;
  }

  mutable std::mutex mutex_;
  std::map<core::address, entry> entries_;
  std::atomic<bool> any_{false};
};

}  // namespace cistern::engine
