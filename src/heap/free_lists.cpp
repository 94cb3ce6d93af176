#include "heap/free_lists.hpp"

#include <algorithm>
#include <stdexcept>

namespace cistern::core {

block* free_lists::find_low(std::size_t size) const {
  const unsigned own = size_class(size);
  block* lowest = nullptr;
  int fitting = 0;
  int too_small = 0;  // only the request's own bin has any
  for (unsigned bin = own; bin < tier && fitting < candidates; bin = next_used(bin)) {
    for (block* b = heads_[bin]; b != nullptr && fitting < candidates; b = b->next) {
      if (b->size >= size) {
        ++fitting;
        if (lowest == nullptr || b->start < lowest->start) lowest = b;
      } else if (++too_small == probes) {
        break;
      }
    }
  }
  return lowest != nullptr ? lowest : find_from(own + tier, size);
}

std::size_t free_lists::largest() const {
  std::size_t size = 0;
  for (const unsigned first : {0U, tier}) {
    unsigned last = first;
    for (unsigned bin = first; bin != none; bin = next_used(bin)) last = bin;
    for (const block* b = heads_[last]; b != nullptr; b = b->next) size = std::max(size, b->size);
  }
  return size;
}

std::size_t free_lists::validate() const {
  const auto require = [](bool holds) {
    if (!holds) throw std::logic_error{"the free lists disagree with their blocks or bitmaps"};
  };
  std::size_t count = 0;
  for (unsigned bin = 0; bin < none; ++bin) {
    const std::uint64_t word = used_bins_[bin / 64];
    require(((word & bit(bin % 64)) != 0) == (heads_[bin] != nullptr));
    require(((used_words_ & bit(bin / 64)) != 0) == (word != 0));
    for (block* const* link = &heads_[bin]; *link != nullptr; link = &(*link)->next, ++count) {
      const block& b = **link;
      require(b.is_free() && b.link == link && b.bin == bin);
      require(bin == bin_for(b, b.is_last()));
    }
  }
  return count;
}

}  // namespace cistern::core
