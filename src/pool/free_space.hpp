#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "pool/heap_set.hpp"

namespace cistern::core {

// Memory taken out of the heaps, with the dependencies of all its parts.
struct claim {
  segment memory;
  dependencies work;
};

// The free blocks of several heaps, seen as if they shared one: neighbours join into *runs*,
// whoever holds them. It holds the set's lock and those heaps' for as long as it lives.
class free_space {
public:
  struct filter {
    std::optional<size_class> only{};
    std::size_t at_least = granule;
    bool idle_only = false;
  };

  free_space(heap_set& set, std::span<queue_heap* const> heaps, filter wanted);
  free_space(const free_space&) = delete;
  free_space& operator=(const free_space&) = delete;

  // In address order, as they were before anything was taken.
  [[nodiscard]] std::span<const segment> runs() const { return runs_; }

  // Takes part of a run out of its heaps.
  [[nodiscard]] claim take(range part);

private:
  struct piece : segment {
    queue_heap* holder;
  };

  std::unique_lock<spin_lock> set_lock_;
  std::vector<std::unique_lock<spin_lock>> heap_locks_;
  std::vector<piece> pieces_;
  std::vector<segment> runs_;
};

}  // namespace cistern::core
