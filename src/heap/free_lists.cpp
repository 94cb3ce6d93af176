#include "heap/free_lists.hpp"

#include <algorithm>
#include <stdexcept>

namespace cistern::core {

std::size_t free_lists::largest() const {
  std::size_t size = 0;
  for (const size_class c : {size_class::small, size_class::large}) {
    for (const unsigned shift : {0U, tier_words}) {
      const std::uint64_t words = used_words_ & (words_of(c) << shift);
      if (words == 0) continue;
      const auto word = static_cast<unsigned>(63 - std::countl_zero(words));
      const auto bin = word * 64 + static_cast<unsigned>(63 - std::countl_zero(used_bins_[word]));
      for (const block* b = heads_[bin]; b != nullptr; b = b->next) size = std::max(size, b->size);
    }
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
