#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace cistern::core {

using address = std::uintptr_t;

// Every block starts at a multiple of this and is a multiple of it long.
inline constexpr std::size_t granule = 256;

// No request may be larger, so that sums of sizes and alignments cannot wrap.
inline constexpr std::size_t largest_request = std::size_t{1} << 47;

// The heap does arithmetic on addresses and never dereferences one.
inline address address_of(const void* pointer) { return reinterpret_cast<address>(pointer); }
inline void* pointer_to(address where) {
  return reinterpret_cast<void*>(where);  // NOLINT(performance-no-int-to-ptr)
}

struct range {
  address start = 0;
  std::size_t size = 0;

  [[nodiscard]] address end() const { return start + size; }
  [[nodiscard]] bool contains(address where) const { return where - start < size; }
  bool operator==(const range&) const = default;
};

inline bool overlap(range a, range b) { return a.start < b.end() && b.start < a.end(); }
inline bool covers(range whole, range part) {
  return whole.contains(part.start) && part.size <= whole.end() - part.start;
}

// Small blocks have memory of their own, so that none of them pins a large slab.
enum class size_class : std::uint8_t { small, large };

// No segment for small blocks may be longer.
inline constexpr std::size_t longest_small_segment = std::size_t{64} << 20;

// Contiguous memory that a heap can hold.
struct segment : range {
  address origin = 0;  // its slab or virtual range; only segments of one origin may merge
  size_class serves = size_class::large;
};

// The host's record of one piece of a segment. It fills exactly one cache line.
struct alignas(64) block : range {
  enum class status : std::uint8_t {
    free,
    taken,  // out of the free lists, but not a user's
    live,
    edge,   // an empty block at either end of a segment, so that every block has two neighbours
    spare,  // a record that describes nothing
  };

  block* before = nullptr;  // neighbours by address
  block* after = nullptr;
  block* next = nullptr;   // in whichever list holds it
  block** link = nullptr;  // what points at it, in a free list

  // When the memory was last freed, on its owner's timeline. Merging keeps the later.
  std::uint64_t epoch = 0;
  union {
    std::uint16_t bin = 0;         // of a free block
    std::uint16_t alignment_log2;  // of a live one, as it was asked for
  };
  std::uint16_t tag = 0;     // of a live block: who allocated it, or 0
  std::uint8_t padding = 0;  // size less the bytes that the user asked for
  status state = status::spare;
  bool has_record = false;  // of a live block: its heap keeps a block_record for it
  size_class serves = size_class::large;

  [[nodiscard]] std::size_t requested() const { return size - padding; }
  [[nodiscard]] std::size_t alignment() const {
    return std::max(std::size_t{1} << alignment_log2, granule);
  }
  [[nodiscard]] bool is_free() const { return state == status::free; }
  [[nodiscard]] bool is_live() const { return state == status::live; }
  [[nodiscard]] bool is_edge() const { return state == status::edge; }
  [[nodiscard]] bool is_last() const { return after->is_edge(); }

  // For a free block these need no look at its neighbours, which are seldom in the cache.
  static constexpr std::uint16_t first_tail_bin = 2048;
  [[nodiscard]] bool is_tail() const { return bin >= first_tail_bin; }
  [[nodiscard]] bool is_whole_segment() const { return is_tail() && before->is_edge(); }
};

static_assert(sizeof(block) == 64);

}  // namespace cistern::core
