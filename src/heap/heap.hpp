#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <map>
#include <vector>

#include "heap/block.hpp"
#include "heap/free_lists.hpp"
#include "heap/huge_pages.hpp"

namespace cistern::core {

// Splits and merges address ranges in constant time. It never touches the memory that it manages,
// and it is not thread-safe.
//
// The heap owns a set of segments. Adjacent ranges of the same origin (one slab, or one virtual
// range) join into one segment; ranges of different origins never do.
class heap {
public:
  // Hosts run out of memory too. After this call, the next carve, split, add or remove has the
  // records that it needs, so it cannot fail halfway.
  void prepare() {
    if (spare_count_ < 8) [[unlikely]] {
      make_records();
    }
  }

  [[nodiscard, gnu::always_inline]] block* find(std::size_t size, size_class from) const {
    return free_.find(size, from);
  }

  // Takes the first `size` bytes of a free block.
  [[gnu::always_inline]] block& carve(block& hole, std::size_t size) {
    assert(hole.is_free() && size <= hole.size && size % granule == 0);
    if (hole.size == size) {
      free_.erase(hole);
      hole.state = block::status::taken;
      return hole;
    }
    block& part = split_front(hole, size);
    free_.refile(hole, hole.is_tail());
    return part;
  }

  // Takes exactly `part`, which lies inside the free block.
  block& carve(block& hole, range part);

  // Frees a block that is not free. A free neighbour, if there is one, absorbs it.
  [[gnu::always_inline]] block& free(block& b) {
    assert(!b.is_free() && !b.is_edge());
    block& previous = *b.before;
    block& next = *b.after;
    __builtin_prefetch(&next, 1);  // so that the two neighbours' cache misses overlap
    if (previous.is_free()) {
      if (next.is_free()) {
        free_.erase(next);
        absorb(b, next);
      }
      absorb(previous, b);
      free_.refile(previous, previous.is_last());
      return previous;
    }
    if (next.is_free()) {
      next.start = b.start;
      absorb(next, b);
      free_.refile(next, next.is_tail());
      return next;
    }
    b.state = block::status::free;
    free_.insert(b, next.is_edge());
    return b;
  }

  // Cuts the last `size` bytes off a block, as a taken block. A free one must then be refiled.
  [[gnu::always_inline]] block& split_back(block& b, std::size_t size) {
    b.size -= size;
    return insert_between(b, *b.after, {b.end(), size}, b);
  }

  // Lengthens `b` by `size` bytes from the free block after it, if that has them.
  bool extend(block& b, std::size_t size);

  // Makes `memory` part of this heap, as a taken block.
  block& add(segment memory);

  // Drops a block that is not free from this heap, and returns its memory.
  segment remove(block& b);

  // The block around any address, or null. Amortised logarithmic time.
  [[nodiscard]] block* containing(address where);

  [[nodiscard]] address origin_of(const block& b) const;
  [[nodiscard]] std::size_t size(size_class of) const {
    return sizes_[static_cast<std::size_t>(of)];
  }
  [[nodiscard]] std::size_t size() const {
    return size(size_class::small) + size(size_class::large);
  }
  [[nodiscard]] const free_lists& free_blocks() const { return free_; }

  // Visits every block, in address order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [start, s] : segments_) {
      for (block* b = s.front->after; b != s.back; b = b->after) visit(*b);
    }
  }

  // Visits the range of every segment, in address order.
  template <class Visit>
  void for_each_segment(Visit visit) const {
    for (const auto& [start, s] : segments_) visit(range{start, s.back->start - start});
  }

  // Checks every invariant. Throws std::logic_error.
  void validate() const;

private:
  struct extent {
    block* front;
    block* back;
    address origin;
  };

  block& new_record() {
    block& record = *spares_;
    spares_ = record.next;
    --spare_count_;
    return record;
  }

  void recycle(block& record) {
    record.state = block::status::spare;
    record.next = spares_;
    spares_ = &record;
    ++spare_count_;
  }

  static void join(block& before, block& after) {
    before.after = &after;
    after.before = &before;
  }

  // The new block has the epoch and the class of `like`.
  block& insert_between(block& before, block& after, range memory, const block& like) {
    block& b = new_record();
    static_cast<range&>(b) = memory;
    b.epoch = like.epoch;
    b.serves = like.serves;
    b.state = block::status::taken;
    join(before, b);
    join(b, after);
    return b;
  }

  block& split_front(block& b, std::size_t size) {
    block& part = insert_between(*b.before, b, {b.start, size}, b);
    b.start += size;
    b.size -= size;
    return part;
  }

  void absorb(block& b, block& neighbour) {
    b.size += neighbour.size;
    b.epoch = std::max(b.epoch, neighbour.epoch);
    join(*neighbour.before, *neighbour.after);
    recycle(neighbour);
  }

  void make_records();
  block& new_edge(address where);
  void refile(block& b);

  block* spares_ = nullptr;
  std::size_t spare_count_ = 0;
  free_lists free_;
  std::array<std::size_t, 2> sizes_{};  // by class
  std::map<address, extent> segments_;
  std::vector<large_vector<block>> records_;
  std::size_t record_count_ = 0;

  // Shortcuts that searches leave for later searches. Records are never destroyed, so a stale one
  // can be recognised when it is met, and splits and merges need not know of them.
  std::map<address, block*> signposts_;
};

}  // namespace cistern::core
