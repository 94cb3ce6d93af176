/// @file
/// The library's only kernels, in plain C++ that SYCL and CUDA both compile. Not for direct use.
///
/// A kernel is a function object that is called once with each number below its `items`.
#pragma once

#include <cistern/detail/strided.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <variant>

namespace cistern::detail::kernels {

// The widest load and store that devices have.
using word [[gnu::vector_size(16)]] = std::uint64_t;
static_assert(std::endian::native == std::endian::little, "words are built from their low byte");

// Some compilers assume that work-item numbers fit an int, so kernels stride over larger ranges.
inline constexpr std::size_t most_items = std::size_t{1} << 24U;
// Enough to fill any device, and so few that what each does first costs nothing.
inline constexpr std::size_t few_items = std::size_t{1} << 17U;
// Ranges are multiples of this, so that a runtime can pick a good work-group size.
inline constexpr std::size_t group_size = 256;

inline std::uintptr_t address(const std::byte* p) { return reinterpret_cast<std::uintptr_t>(p); }
inline std::size_t multiple_of(std::size_t unit, std::size_t at_least) {
  return (at_least + unit - 1) / unit * unit;
}
inline std::size_t items_for(std::size_t units) {
  return std::min(multiple_of(group_size, units), most_items);
}

// ---- Fills

// The words of a repeated value, from the first aligned one on.
struct any_words {
  static constexpr const char* name = "cistern_fill_any";
  std::array<std::byte, widest_fill_value> value;
  std::size_t period;
  std::size_t head;

  word operator()(std::size_t index) const {
    std::size_t phase = (head + index * sizeof(word)) % period;
    const auto next_eight = [&] {
      std::uint64_t bytes = 0;
      for (unsigned shift = 0; shift < 64; shift += 8) {
        bytes |= static_cast<std::uint64_t>(value[phase]) << shift;
        phase = phase + 1 == period ? 0 : phase + 1;
      }
      return bytes;
    };
    return word{next_eight(), next_eight()};
  }
};

// Usual values repeat within a few words, which the host can build. The device then has so little
// to do for each work-item that there can be many, and neighbours store at about the same time.
// These are no array, since CUDA would copy one to memory for every work-item that indexes it.
struct few_words {
  static constexpr const char* name = "cistern_fill_few";
  word a, b, c, d;
  std::uint32_t count;

  word operator()(std::size_t index) const {
    const std::uint32_t n = static_cast<std::uint32_t>(index) % count;
    const word low = n == 0 ? a : b;
    const word high = n == 2 ? c : d;
    return n < 2 ? low : high;
  }
};

// Every work-item builds one word of the pattern and stores it several times, at a stride that is
// a whole number of periods. So a value of any size and alignment is written like memset's.
template <class Words>
struct fill_words {
  static constexpr const char* name = Words::name;
  Words word_at;
  std::byte* to;
  std::size_t bytes;
  std::size_t head;   // bytes before the first aligned word
  std::size_t cycle;  // a number of words after which the pattern repeats
  std::size_t items;

  void operator()(std::size_t first) const {
    const std::size_t words = (bytes - head) / sizeof(word);
    const word value = word_at(first);
    word* const body = reinterpret_cast<word*>(to + head);
    for (std::size_t i = first; i < words; i += items) body[i] = value;
    if (first != 0) return;

    // The head is the end of the word before the first, which comes again one cycle later.
    const std::size_t tail = head + words * sizeof(word);
    store_bytes(to, word_at(cycle - 1), sizeof(word) - head, head);
    store_bytes(to + tail, word_at(words % cycle), 0, bytes - tail);
  }

  static void store_bytes(std::byte* at, word from, std::size_t first, std::size_t count) {
    for (std::size_t i = first; i < first + count; ++i)
      *at++ = static_cast<std::byte>((i < 8 ? from[0] : from[1]) >> i % 8 * 8);
  }
};

// ---- Copies

constexpr std::size_t widest_unit_dividing(std::size_t bits) {
  if (bits % sizeof(word) == 0) return sizeof(word);
  if (bits % 8 == 0) return 8;
  return bits % 4 == 0 ? 4 : 1;
}

template <class Unit>
void copy_one(std::byte* to, const std::byte* from, std::size_t index) {
  reinterpret_cast<Unit*>(to)[index] = reinterpret_cast<const Unit*>(from)[index];
}

// `width` is 1, 4, 8 or 16, and divides both addresses.
inline void copy_unit(std::byte* to, const std::byte* from, std::size_t index, std::size_t width) {
  switch (width) {
    case sizeof(word): return copy_one<word>(to, from, index);
    case 8: return copy_one<std::uint64_t>(to, from, index);
    case 4: return copy_one<std::uint32_t>(to, from, index);
    default: return copy_one<std::byte>(to, from, index);
  }
}

// A team of `items` work-items copies one range.
struct copy_range {
  static constexpr const char* name = "cistern_copy_range";
  byte_copy piece;
  std::size_t items = items_for(piece.bytes / sizeof(word) + 1);

  void operator()(std::size_t me) const {
    const auto [to, from, bytes] = piece;
    const std::size_t width = widest_unit_dividing(address(to) | address(from));
    const std::size_t units = bytes / width;
    for (std::size_t i = me; i < units; i += items) copy_unit(to, from, i, width);
    for (std::size_t i = units * width + me; i < bytes; i += items) to[i] = from[i];
  }
};

// The table must be in memory that the device can read.
struct copy_pieces {
  static constexpr const char* name = "cistern_copy_pieces";
  static constexpr std::size_t team = 64;
  const byte_copy* table;
  std::size_t count;
  std::size_t items = multiple_of(group_size / team, count) * team;

  void operator()(std::size_t item) const {
    if (item / team < count) copy_range{table[item / team], team}(item % team);
  }
};

// Dividing 64-bit numbers is slow on a GPU, so `Index` is narrower where it can be.
template <class Index>
struct copy_rows {
  static constexpr const char* name = sizeof(Index) == 4 ? "cistern_rows_32" : "cistern_rows_64";
  strided to;
  strided from;
  std::size_t width;
  Index per_row;  // these three count units of that width
  Index first;
  Index count;
  std::size_t items = items_for(count);

  void operator()(std::size_t item) const {
    const auto rows = static_cast<Index>(to.rows);
    for (auto i = static_cast<Index>(item); i < count; i += static_cast<Index>(items)) {
      const Index row = (first + i) / per_row;
      const Index z = row / rows;
      const Index y = row - z * rows;
      copy_unit(to.start + y * to.row_pitch + z * to.slice_pitch,
                from.start + y * from.row_pitch + z * from.slice_pitch, first + i - row * per_row,
                width);
    }
  }
};

// ---- Choosing one

using any = std::variant<fill_words<few_words>, fill_words<any_words>, copy_range, copy_pieces,
                         copy_rows<std::uint32_t>, copy_rows<std::uint64_t>>;

// Repeats a value of at most widest_fill_value bytes. Neither it nor `to` needs any alignment.
inline any fill(std::span<std::byte> to, std::span<const std::byte> value) {
  const std::uintptr_t start = address(to.data());
  const std::size_t head = std::min(to.size(), multiple_of(sizeof(word), start) - start);
  const std::size_t words = (to.size() - head) / sizeof(word);
  const std::size_t distinct = value.size() / std::gcd(value.size(), sizeof(word));
  const std::size_t cycle = std::lcm(distinct, group_size);
  const auto with = [&]<class Words>(const Words& word_at, std::size_t most) -> any {
    const std::size_t wanted = multiple_of(cycle, std::clamp<std::size_t>(words / 4, 1, most));
    const std::size_t items = multiple_of(group_size, std::clamp<std::size_t>(words, 1, wanted));
    return fill_words<Words>{word_at, to.data(), to.size(), head, cycle, items};
  };

  any_words nth{{}, value.size(), head};
  std::ranges::copy(value, nth.value.begin());
  if (distinct > 4) return with(nth, few_items);
  return with(few_words{nth(0), nth(1), nth(2), nth(3), static_cast<std::uint32_t>(distinct)},
              most_items);
}

// Copies `bytes` of the stream from `offset`, between boxes of one shape.
inline any copy_box(const strided& to, const strided& from, std::size_t offset, std::size_t bytes) {
  const auto bits_of = [](const strided& b) {
    return address(b.start) | b.row_bytes | b.row_pitch | b.slice_pitch;
  };
  const std::size_t width = widest_unit_dividing(bits_of(to) | bits_of(from) | offset | bytes);
  const auto counting_in = [&]<class Index>(Index /*type*/) -> any {
    const auto units = [&](std::size_t size) { return static_cast<Index>(size / width); };
    return copy_rows<Index>{to, from, width, units(to.row_bytes), units(offset), units(bytes)};
  };
  return to.bytes() / width <= INT32_MAX ? counting_in(std::uint32_t{})
                                         : counting_in(std::uint64_t{});
}

}  // namespace cistern::detail::kernels
