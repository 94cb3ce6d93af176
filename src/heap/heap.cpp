#include "heap/heap.hpp"

#include <stdexcept>

namespace cistern::core {

void heap::make_records() {
  auto& batch = records_.emplace_back(std::clamp<std::size_t>(record_count_, 32, 32768));
  record_count_ += batch.size();
  std::for_each(batch.rbegin(), batch.rend(), [&](block& record) { recycle(record); });
}

block& heap::new_edge(address where) {
  block& edge = new_record();
  static_cast<range&>(edge) = {where, 0};
  edge.state = block::status::edge;
  return edge;
}

// A free block changes tier when it starts or stops being the last of its segment.
void heap::refile(block& b) {
  if (b.is_free()) free_.refile(b, b.is_last());
}

block& heap::carve(block& hole, range part) {
  free_.erase(hole);
  hole.state = block::status::taken;
  if (part.start > hole.start) free(split_front(hole, part.start - hole.start));
  if (part.size < hole.size) free(split_back(hole, hole.size - part.size));
  return hole;
}

bool heap::extend(block& b, std::size_t size) {
  block& next = *b.after;
  if (!next.is_free() || next.size < size) return false;
  absorb(b, carve(next, {next.start, size}));
  return true;
}

block& heap::add(segment memory) {
  assert(memory.start % granule == 0 && memory.size % granule == 0 && memory.size != 0);
  const auto above = segments_.upper_bound(memory.start);
  const auto below = above != segments_.begin() ? std::prev(above) : segments_.end();
  const auto adjoins = [&](auto other, block* extent::* edge, address where) {
    return other != segments_.end() && other->second.origin == memory.origin &&
           (other->second.*edge)->start == where;
  };
  const bool joins_below = adjoins(below, &extent::back, memory.start);
  const bool joins_above = adjoins(above, &extent::front, memory.end());
  extent& own =
      joins_below ? below->second : segments_.emplace_hint(above, memory.start, extent{})->second;
  if (!joins_below) own = {&new_edge(memory.start), nullptr, memory.origin};

  // Where it adjoins a segment, it takes the place of that one's edge.
  block& before = joins_below ? *own.back->before : *own.front;
  block& after = joins_above ? *above->second.front->after : new_edge(memory.end());
  if (joins_below) recycle(*own.back);
  own.back = joins_above ? above->second.back : &after;
  if (joins_above) recycle(*segments_.extract(above).mapped().front);

  block fresh;
  fresh.serves = memory.serves;
  block& b = insert_between(before, after, memory, fresh);
  refile(before);
  sizes_[static_cast<std::size_t>(memory.serves)] += memory.size;
  return b;
}

segment heap::remove(block& b) {
  const auto above = segments_.upper_bound(b.start);
  const auto own = std::prev(above);
  const extent whole = own->second;
  if (b.is_last()) {
    recycle(*whole.back);
  } else {
    extent& upper = segments_.emplace_hint(above, b.end(), whole)->second;
    upper.front = &new_edge(b.end());
    join(*upper.front, *b.after);
  }
  if (b.before->is_edge()) {
    recycle(*whole.front);
    segments_.erase(own);
  } else {
    own->second.back = &new_edge(b.start);
    join(*b.before, *own->second.back);
    refile(*b.before);
  }
  sizes_[static_cast<std::size_t>(b.serves)] -= b.size;
  const segment memory{b, whole.origin, b.serves};
  recycle(b);
  return memory;
}

block* heap::containing(address where) {
  const auto above = segments_.upper_bound(where);
  if (above == segments_.begin()) return nullptr;
  const extent& own = std::prev(above)->second;
  if (where >= own.back->start) return nullptr;
  if (own.back->before->contains(where)) return own.back->before;

  block* b = own.front->after;
  for (auto post = signposts_.upper_bound(where); post != signposts_.begin();) {
    const auto [start, target] = *--post;
    if (start <= b->start) break;
    if (target->start == start && !target->is_edge() && target->state != block::status::spare) {
      b = target;
      break;
    }
    post = signposts_.erase(post);
  }

  constexpr std::size_t spacing = 8;
  if (signposts_.size() > record_count_) signposts_.clear();
  for (std::size_t steps = 1; !b->contains(where); ++steps) {
    b = b->after;
    if (steps % spacing == 0) signposts_[b->start] = b;
  }
  return b;
}

address heap::origin_of(const block& b) const {
  return std::prev(segments_.upper_bound(b.start))->second.origin;
}

void heap::validate() const {
  const auto require = [](bool holds, const char* invariant) {
    if (!holds) throw std::logic_error{invariant};
  };
  std::size_t bytes = 0;
  std::size_t free_count = 0;
  std::size_t records = spare_count_;
  address floor = 0;
  for (const auto& [start, s] : segments_) {
    require(start >= floor && s.front->start == start, "segments are in order and disjoint");
    require(s.front->is_edge() && s.back->is_edge(), "a segment lies between two edges");
    for (const block* b = s.front; b != s.back; b = b->after, ++records) {
      require(b->after->before == b && b->end() == b->after->start, "blocks tile their segment");
      require(b->start % granule == 0 && (b->size > 0) != b->is_edge(),
              "blocks are whole granules");
      require(!b->is_free() || !b->after->is_free(), "free neighbours are merged");
      bytes += b->size;
      free_count += b->is_free() ? 1U : 0U;
    }
    ++records;
    floor = s.back->start;
  }
  require(bytes == size(), "the heap's size is the sum of its blocks");
  require(records == record_count_, "every record is in a segment or spare");
  require(free_count == free_.validate(), "every free block is in a free list");
}

}  // namespace cistern::core
