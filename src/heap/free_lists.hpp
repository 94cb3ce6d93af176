#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "heap/block.hpp"

namespace cistern::core {

// Free blocks in bins by size, 32 to each power of two, with a two-level bitmap of the bins in use.
// Each size class has bins of its own.
//
// Blocks that end their segment have a second tier of bins, searched last. Holes therefore fill
// before a segment's tail is touched, and where a block lands does not depend on how long that
// tail is: a pattern that fitted once fits again.
class free_lists {
public:
  free_lists() = default;
  free_lists(const free_lists&) = delete;
  free_lists& operator=(const free_lists&) = delete;

  // `is_last`: whether the block ends its segment.
  void insert(block& b, bool is_last) { insert_at(bin_for(b, is_last), b); }

  // After a listed block has changed. A large one usually stays in its bin.
  [[gnu::always_inline]] void refile(block& b, bool is_last) {
    const unsigned bin = bin_for(b, is_last);
    if (bin == b.bin) return;
    erase(b);
    insert_at(bin, b);
  }

  // Free of branches: whether a list empties is too erratic to predict.
  [[gnu::always_inline]] void erase(block& b) {
    const unsigned bin = b.bin;
    *b.link = b.next;
    (b.next != nullptr ? b.next : &nobody_)->link = b.link;
    used_bins_[bin / 64] ^= std::uint64_t{heads_[bin] == nullptr} << (bin % 64);
    used_words_ ^= std::uint64_t{used_bins_[bin / 64] == 0} << (bin / 64);
  }

  // A block of at least `size`, within one bin of the best fit. Constant time: it may overlook a
  // block that is less than a bin larger than `size`, when that bin is crowded.
  [[nodiscard, gnu::always_inline]] block* find(std::size_t size, size_class from) const {
    const unsigned own = first_bin(from) + bin_of_size(size);
    if (block* hole = find_from(own, size, words_of(from))) return hole;
    return find_from(own + tier, size, words_of(from) << tier_words);
  }

  // Visits the blocks of at least that size, going up by bin, holes before tails.
  template <class Visit>
  void for_each(size_class from, std::size_t at_least, Visit visit) const {
    if (from == size_class::small && at_least > longest_small_segment) return;
    for (const unsigned tiers : {0U, 1U}) {
      const std::uint64_t words = words_of(from) << (tiers * tier_words);
      for (unsigned bin = first_bin(from) + bin_of_size(at_least) + tiers * tier; bin != none;
           bin = next_used(bin, words)) {
        for (block* b = heads_[bin]; b != nullptr; b = b->next) {
          if (b->size >= at_least) visit(*b);
        }
      }
    }
  }

  [[nodiscard]] bool has_any(size_class of) const {
    return (used_words_ & (words_of(of) | words_of(of) << tier_words)) != 0;
  }
  [[nodiscard]] std::size_t largest() const;

  // Checks lists against bitmaps, and returns how many blocks they hold. Throws std::logic_error.
  [[nodiscard]] std::size_t validate() const;

private:
  static constexpr unsigned mantissa_bits = 5;
  static constexpr unsigned tier = block::first_tail_bin;
  static constexpr unsigned tier_words = tier / 64;
  static constexpr unsigned small_words = 10;  // enough bins for longest_small_segment
  static constexpr unsigned none = 2 * tier;
  static constexpr int probes = 4;

  static constexpr std::uint64_t bit(unsigned index) { return std::uint64_t{1} << index; }
  static constexpr std::uint64_t bits_above(unsigned index) { return ~std::uint64_t{1} << index; }

  static constexpr unsigned first_bin(size_class c) {
    return static_cast<unsigned>(c) * small_words * 64;
  }

  // The words of the bitmap that describe a class's holes.
  static constexpr std::uint64_t words_of(size_class c) {
    return c == size_class::small ? bit(small_words) - 1 : bit(tier_words) - bit(small_words);
  }

  // The exponent and the leading mantissa bits of the size, which is at least a granule. The
  // processor finds them faster by converting to a double than by counting zeros.
  static constexpr unsigned bin_of_size(std::size_t size) {
    const auto leading_bits = [](std::size_t bytes) {
      const auto exact = static_cast<double>(static_cast<std::int64_t>(bytes));
      return static_cast<unsigned>(std::bit_cast<std::uint64_t>(exact) >> (52 - mantissa_bits));
    };
    return leading_bits(size) - leading_bits(granule);
  }

  static unsigned bin_for(const block& b, bool is_last) {
    return first_bin(b.serves) + bin_of_size(b.size) + (is_last ? tier : 0);
  }

  [[gnu::always_inline]] void insert_at(unsigned bin, block& b) {
    block* const head = heads_[bin];
    b.bin = static_cast<std::uint16_t>(bin);
    b.next = head;
    b.link = &heads_[bin];
    (head != nullptr ? head : &nobody_)->link = &b.next;
    heads_[bin] = &b;
    used_bins_[bin / 64] |= bit(bin % 64);
    used_words_ |= bit(bin / 64);
  }

  // The first bin in use after `bin`, within the given words.
  [[nodiscard, gnu::always_inline]] unsigned next_used(unsigned bin, std::uint64_t within) const {
    unsigned word = bin / 64;
    std::uint64_t bins = used_bins_[word] & bits_above(bin % 64);
    if (bins == 0) {
      const std::uint64_t words = used_words_ & within & bits_above(word);
      if (words == 0) return none;
      word = static_cast<unsigned>(std::countr_zero(words));
      bins = used_bins_[word];
    }
    return word * 64 + static_cast<unsigned>(std::countr_zero(bins));
  }

  [[nodiscard, gnu::always_inline]] block* find_from(unsigned own, std::size_t size,
                                                     std::uint64_t within) const {
    block* candidate = heads_[own];
    for (int probe = 0; candidate != nullptr && probe < probes; ++probe) {
      if (candidate->size >= size) return candidate;
      candidate = candidate->next;
    }
    return heads_[next_used(own, within)];
  }

  block nobody_;  // takes the writes meant for a neighbour that is not there
  std::uint64_t used_words_ = 0;
  std::array<std::uint64_t, none / 64> used_bins_{};
  std::array<block*, none + 1> heads_{};  // heads_[none] stays null
};

}  // namespace cistern::core
