#include "pool/free_space.hpp"

#include <algorithm>

namespace cistern::core {

free_space::free_space(heap_set& set, std::span<queue_heap* const> heaps, filter wanted)
    : set_lock_{set} {
  for (queue_heap* h : heaps) {
    heap_locks_.emplace_back(*h);
    for (const size_class c : {size_class::small, size_class::large}) {
      if (wanted.only.value_or(c) != c) continue;
      h->blocks().free_blocks().for_each(c, wanted.at_least, [&](const block& b) {
        if (!wanted.idle_only || h->has_passed(b.epoch))
          pieces_.push_back({{b, h->blocks().origin_of(b), c}, h});
      });
    }
  }
  std::ranges::sort(pieces_, {}, &piece::start);
  runs_.reserve(pieces_.size());
  for (const segment& p : pieces_) {
    if (!runs_.empty() && runs_.back().end() == p.start && runs_.back().origin == p.origin) {
      runs_.back().size += p.size;
    } else {
      runs_.push_back(p);
    }
  }
}

claim free_space::take(range part) {
  auto p = std::ranges::upper_bound(pieces_, part.start, {}, &piece::start) - 1;
  claim result{{part, p->origin, p->serves}, {}};
  for (; p != pieces_.end() && p->start < part.end(); ++p) {
    const address start = std::max(p->start, part.start);
    block& hole = *p->holder->containing(start);
    result.work.add(p->holder->queue(), hole.epoch);
    p->holder->surrender(hole, {start, std::min(p->end(), part.end()) - start});
  }
  return result;
}

}  // namespace cistern::core
