#pragma once

#include <utility>

#include "heap/block.hpp"
#include "heap/huge_pages.hpp"

namespace cistern::core {

// Spreads the top bits of a product evenly.
inline constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

// Live blocks by start address: a hash table chained through the blocks themselves. It is kept
// sparse, so that the first block in a chain is nearly always the one sought.
class block_table {
public:
  // After this call, the next insert cannot fail.
  void prepare() {
    if (size_ >= capacity_) [[unlikely]] {
      grow();
    }
  }

  void insert(block& b) {
    b.next = std::exchange(buckets_[bucket_of(b.start)], &b);
    ++size_;
  }

  // The link that points at the block, or at null if there is none.
  [[nodiscard]] block** locate(address start) {
    block** link = &buckets_[bucket_of(start)];
    while (*link != nullptr && (*link)->start != start) link = &(*link)->next;
    return link;
  }

  void erase(block** link) {
    *link = (*link)->next;  // NOLINT(clang-analyzer-core.NullDereference): it was located
    --size_;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

private:
  static constexpr unsigned initial_bits = 8;

  [[nodiscard]] std::size_t bucket_of(address start) const {
    return (start / granule * golden_ratio) >> shift_;
  }

  // Sparseness saves mispredictions while the table is in cache, and costs misses once it is not.
  static constexpr std::size_t capacity_for(std::size_t buckets) {
    return buckets <= 65536 ? buckets / 4 : buckets / 2;
  }

  [[gnu::noinline]] void grow() {
    const large_vector<block*> old =
        std::exchange(buckets_, large_vector<block*>(buckets_.size() * 2));
    --shift_;
    capacity_ = capacity_for(buckets_.size());
    size_ = 0;
    for (block* chain : old) {
      while (chain != nullptr) insert(*std::exchange(chain, chain->next));
    }
  }

  large_vector<block*> buckets_ = large_vector<block*>(std::size_t{1} << initial_bits);
  unsigned shift_ = 64 - initial_bits;
  std::size_t size_ = 0;
  std::size_t capacity_ = capacity_for(buckets_.size());
};

}  // namespace cistern::core
