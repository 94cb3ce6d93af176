/// @file
/// The library's only kernels. Not for direct use: see <cistern/kernels.hpp>.
#pragma once

#include <cistern/export.h>
#include <cistern/detail/strided.hpp>
#include <cistern/portability.hpp>
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>

namespace cistern::detail {

/// The kernels as one binary has compiled them. Each becomes the command of a group.
class kernel_set {
public:
  using piece = byte_copy;

  [[nodiscard]] virtual bool runs_on(const sycl::device& device) const = 0;

  /// Repeats a value of at most widest_fill_value bytes over `bytes` bytes. Neither needs any
  /// alignment.
  virtual void fill(sycl::handler& group, std::byte* to, std::size_t bytes,
                    std::span<const std::byte> value) const = 0;

  virtual void copy(sycl::handler& group, const piece& p) const = 0;

  /// `pieces` must be memory that the device can read. A team of work-items copies each.
  virtual void copy_pieces(sycl::handler& group, std::span<const piece> pieces) const = 0;

  /// Copies `bytes` of the stream from `offset`, between boxes of one shape.
  virtual void copy_stream(sycl::handler& group, const strided& to, const strided& from,
                           std::size_t offset, std::size_t bytes) const = 0;

protected:
  ~kernel_set() = default;
};

CISTERN_API void add_kernels(const kernel_set& set);
CISTERN_API void remove_kernels(const kernel_set& set) noexcept;

/// `Binary` makes the kernels' names differ between the library and a program.
template <class Binary>
class compiled_kernels final : public kernel_set {
public:
  [[nodiscard]] bool runs_on(const sycl::device& device) const override {
    return is_compiled_for<Binary>(device);
  }

  // Usual values repeat within a few words, which the host can build. The device then has so little
  // to do for each work-item that there can be many, and neighbours store at about the same time.
  // That kernel must index no captured array: CUDA would copy it to memory for every work-item.
  void fill(sycl::handler& group, std::byte* to, std::size_t bytes,
            std::span<const std::byte> value) const override {
    std::array<std::byte, widest_fill_value> pattern{};
    std::ranges::copy(value, pattern.begin());
    const std::size_t period = value.size();
    const std::size_t head = bytes_to_first_word(to, bytes);
    const auto words = static_cast<std::uint32_t>(period / std::gcd(period, sizeof(word)));
    const auto nth = [=](std::size_t i) {
      return word_from(pattern, period, (head + i * sizeof(word)) % period);
    };
    if (words > 4) return fill_with(group, to, bytes, period, nth, few_items);

    const auto word_at = [words, a = nth(0), b = nth(1), c = nth(2), d = nth(3)](std::size_t i) {
      const std::uint32_t n = static_cast<std::uint32_t>(i) % words;
      const word low = n == 0 ? a : b;
      const word high = n == 2 ? c : d;
      return n < 2 ? low : high;
    };
    fill_with(group, to, bytes, period, word_at, most_items);
  }

  void copy(sycl::handler& group, const piece& p) const override {
    const std::size_t stride = items_for(p.bytes / sizeof(word) + 1);
    group.parallel_for(sycl::range<1>{stride},
                       [=](sycl::id<1> item) { copy_share(p, item[0], stride); });
  }

  void copy_pieces(sycl::handler& group, std::span<const piece> pieces) const override {
    constexpr std::size_t team = 64;  // work-items to a piece
    const piece* const table = pieces.data();
    const std::size_t items = pieces.size() * team;
    group.parallel_for(sycl::range<1>{multiple_of(group_size, items)}, [=](sycl::id<1> item) {
      if (item[0] < items) copy_share(table[item[0] / team], item[0] % team, team);
    });
  }

  void copy_stream(sycl::handler& group, const strided& to, const strided& from, std::size_t offset,
                   std::size_t bytes) const override {
    const auto bits_of = [](const strided& b) {
      return address(b.start) | b.row_bytes | b.row_pitch | b.slice_pitch;
    };
    const std::size_t width = widest_unit_dividing(bits_of(to) | bits_of(from) | offset | bytes);
    if (to.bytes() / width <= INT32_MAX) {
      copy_units<std::uint32_t>(group, to, from, width, offset, bytes);
    } else {
      copy_units<std::uint64_t>(group, to, from, width, offset, bytes);
    }
  }

private:
  // The widest load and store that devices have.
  using word [[gnu::vector_size(16)]] = std::uint64_t;

  // Some compilers assume that work-item numbers fit an int, so kernels stride over larger ranges.
  static constexpr std::size_t most_items = std::size_t{1} << 24U;

  // Enough to fill any device, and so few that what each does first costs nothing.
  static constexpr std::size_t few_items = std::size_t{1} << 17U;

  // The runtime picks each kernel's work-group size. Ranges are multiples of this, so that it can
  // pick a good one.
  static constexpr std::size_t group_size = 256;

  static_assert(std::endian::native == std::endian::little, "words are built from their low byte");

  static std::uintptr_t address(const std::byte* p) { return reinterpret_cast<std::uintptr_t>(p); }

  static std::size_t multiple_of(std::size_t unit, std::size_t at_least) {
    return (at_least + unit - 1) / unit * unit;
  }

  static std::size_t items_for(std::size_t units) {
    return std::min(multiple_of(group_size, units), most_items);
  }

  static std::size_t bytes_to_first_word(const std::byte* to, std::size_t bytes) {
    return std::min(bytes, multiple_of(sizeof(word), address(to)) - address(to));
  }

  template <class Pattern>
  static word word_from(const Pattern& pattern, std::size_t period, std::size_t phase) {
    const auto next_eight = [&] {
      std::uint64_t value = 0;
      for (unsigned shift = 0; shift < 64; shift += 8) {
        value |= static_cast<std::uint64_t>(pattern[phase]) << shift;
        phase = phase + 1 == period ? 0 : phase + 1;
      }
      return value;
    };
    return word{next_eight(), next_eight()};
  }

  static void store_bytes(std::byte* to, word from, std::size_t first, std::size_t count) {
    for (std::size_t i = first; i < first + count; ++i)
      *to++ = static_cast<std::byte>((i < 8 ? from[0] : from[1]) >> i % 8 * 8);
  }

  // Every work-item builds one word of the pattern and stores it several times, at a stride that is
  // a whole number of periods. So a value of any size and alignment is written like memset's.
  template <class WordAt>
  static void fill_with(sycl::handler& group, std::byte* to, std::size_t bytes, std::size_t period,
                        WordAt word_at, std::size_t most) {
    const std::size_t head = bytes_to_first_word(to, bytes);
    const std::size_t words = (bytes - head) / sizeof(word);
    const std::size_t unit = std::lcm(period / std::gcd(period, sizeof(word)), group_size);
    const std::size_t wanted = multiple_of(unit, std::clamp<std::size_t>(words / 4, 1, most));
    const std::size_t stride = multiple_of(group_size, std::clamp<std::size_t>(words, 1, wanted));

    group.parallel_for(sycl::range<1>{stride}, [=](sycl::id<1> item) {
      const std::size_t first = item[0];
      const word value = word_at(first);
      word* const body = reinterpret_cast<word*>(to + head);
      for (std::size_t i = first; i < words; i += stride) body[i] = value;
      if (first != 0) return;
      // The head is the end of the word before the first, which comes again one period later.
      const std::size_t tail = head + words * sizeof(word);
      store_bytes(to, word_at(unit - 1), sizeof(word) - head, head);
      store_bytes(to + tail, word_at(words % unit), 0, bytes - tail);
    });
  }

  static constexpr std::size_t widest_unit_dividing(std::size_t bits) {
    if (bits % sizeof(word) == 0) return sizeof(word);
    if (bits % 8 == 0) return 8;
    return bits % 4 == 0 ? 4 : 1;
  }

  template <class Unit>
  static void copy_one(std::byte* to, const std::byte* from, std::size_t index) {
    reinterpret_cast<Unit*>(to)[index] = reinterpret_cast<const Unit*>(from)[index];
  }

  // `width` is 1, 4, 8 or 16, and divides both addresses.
  static void copy_unit(std::byte* to, const std::byte* from, std::size_t index,
                        std::size_t width) {
    switch (width) {
      case sizeof(word): return copy_one<word>(to, from, index);
      case 8: return copy_one<std::uint64_t>(to, from, index);
      case 4: return copy_one<std::uint32_t>(to, from, index);
      default: return copy_one<std::byte>(to, from, index);
    }
  }

  // What work-item `me` of `team` copies of a piece.
  static void copy_share(piece p, std::size_t me, std::size_t team) {
    const std::size_t width = widest_unit_dividing(address(p.to) | address(p.from));
    const std::size_t units = p.bytes / width;
    for (std::size_t i = me; i < units; i += team) copy_unit(p.to, p.from, i, width);
    for (std::size_t i = units * width + me; i < p.bytes; i += team) p.to[i] = p.from[i];
  }

  // Dividing 64-bit numbers is slow on a GPU, so `Index` is narrower where it can be.
  template <class Index>
  static void copy_units(sycl::handler& group, strided to, strided from, std::size_t width,
                         std::size_t offset, std::size_t bytes) {
    const auto per_row = static_cast<Index>(to.row_bytes / width);
    const auto rows = static_cast<Index>(to.rows);
    const auto first = static_cast<Index>(offset / width);
    const auto count = static_cast<Index>(bytes / width);
    const auto stride = static_cast<Index>(items_for(count));
    group.parallel_for(sycl::range<1>{stride}, [=](sycl::id<1> item) {
      for (auto i = static_cast<Index>(item[0]); i < count; i += stride) {
        const Index row = (first + i) / per_row;
        const Index z = row / rows;
        const Index y = row - z * rows;
        copy_unit(to.start + y * to.row_pitch + z * to.slice_pitch,
                  from.start + y * from.row_pitch + z * from.slice_pitch, first + i - row * per_row,
                  width);
      }
    });
  }
};

}  // namespace cistern::detail
