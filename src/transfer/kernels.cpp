#include "transfer/kernels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>

#include "base/size.hpp"
#include "heap/block.hpp"

namespace cistern::detail::kernels {
namespace {

// The widest load and store that devices have.
using word [[gnu::vector_size(16)]] = std::uint64_t;

// Some compilers assume that work-item numbers fit an int, so kernels stride over larger ranges.
constexpr std::size_t most_items = std::size_t{1} << 24U;

// The runtime picks each kernel's work-group size. Ranges are multiples of this, so that it can
// pick a good one.
constexpr std::size_t group = 256;

static_assert(std::endian::native == std::endian::little, "fill builds words from their low byte");

// Every work-item builds one word of the pattern and stores it many times, at a stride that is a
// whole number of periods. So a value of any size and alignment is written like memset's.
template <class Pattern>
sycl::event fill_with(sycl::queue& q, const event_list& after, std::byte* to, std::size_t bytes,
                      Pattern pattern, std::size_t period) {
  const std::size_t head =
      std::min(bytes, core::round_up(core::address_of(to), sizeof(word)) - core::address_of(to));
  const std::size_t words = (bytes - head) / sizeof(word);
  // Enough work-items to fill any device, and so few that building a word costs nothing.
  const std::size_t unit = std::lcm(period / std::gcd(period, sizeof(word)), group);
  const std::size_t wanted = std::clamp<std::size_t>(words / 16, 1, std::size_t{1} << 17U);
  const std::size_t stride = core::round_up(
      std::clamp<std::size_t>(words, 1, core::divide_up(wanted, unit) * unit), group);

  return q.parallel_for(sycl::range<1>{stride}, after, [=](sycl::id<1> item) {
    const std::size_t first = item[0];
    std::size_t phase = (head + first * sizeof(word)) % period;
    const auto next_eight = [&] {
      std::uint64_t value = 0;
      for (unsigned shift = 0; shift < 64; shift += 8) {
        value |= static_cast<std::uint64_t>(pattern[phase]) << shift;
        phase = phase + 1 == period ? 0 : phase + 1;
      }
      return value;
    };
    const word value{next_eight(), next_eight()};
    word* const body = reinterpret_cast<word*>(to + head);
    for (std::size_t i = first; i < words; i += stride) body[i] = value;
    if (first != 0) return;
    for (std::size_t i = 0; i < head; ++i) to[i] = pattern[i % period];
    for (std::size_t i = head + words * sizeof(word); i < bytes; ++i) to[i] = pattern[i % period];
  });
}

template <class Unit>
void copy_one(std::byte* to, const std::byte* from, std::size_t index) {
  reinterpret_cast<Unit*>(to)[index] = reinterpret_cast<const Unit*>(from)[index];
}

// `width` is 1, 4, 8 or 16, and divides both addresses.
void copy_unit(std::byte* to, const std::byte* from, std::size_t index, std::size_t width) {
  switch (width) {
    case sizeof(word): return copy_one<word>(to, from, index);
    case 8: return copy_one<std::uint64_t>(to, from, index);
    case 4: return copy_one<std::uint32_t>(to, from, index);
    default: return copy_one<std::byte>(to, from, index);
  }
}

constexpr std::size_t widest_unit_dividing(std::size_t bits) {
  if (bits % sizeof(word) == 0) return sizeof(word);
  if (bits % 8 == 0) return 8;
  return bits % 4 == 0 ? 4 : 1;
}

// What work-item `me` of `team` copies of a piece.
void copy_share(piece p, std::size_t me, std::size_t team) {
  const std::size_t width = widest_unit_dividing(core::address_of(p.to) | core::address_of(p.from));
  const std::size_t units = p.bytes / width;
  for (std::size_t i = me; i < units; i += team) copy_unit(p.to, p.from, i, width);
  for (std::size_t i = units * width + me; i < p.bytes; i += team) p.to[i] = p.from[i];
}

}  // namespace

sycl::event fill(sycl::queue& q, const event_list& after, std::byte* to, std::size_t bytes,
                 std::span<const std::byte> value) {
  std::array<std::byte, largest_inline_value> pattern{};
  std::ranges::copy(value, pattern.begin());
  return fill_with(q, after, to, bytes, pattern, value.size());
}

sycl::event repeat(sycl::queue& q, const event_list& after, std::byte* to, std::size_t bytes,
                   std::size_t period) {
  return fill_with<const std::byte*>(q, after, to, bytes, to - period, period);
}

sycl::event copy(sycl::queue& q, const event_list& after, const piece& p) {
  const std::size_t stride =
      std::min(core::round_up(core::divide_up(p.bytes, sizeof(word)), group), most_items);
  return q.parallel_for(sycl::range<1>{stride}, after,
                        [=](sycl::id<1> item) { copy_share(p, item[0], stride); });
}

sycl::event copy_pieces(sycl::queue& q, const event_list& after, std::span<const piece> pieces) {
  constexpr std::size_t team = 64;  // work-items to a piece
  const piece* const table = pieces.data();
  const std::size_t items = pieces.size() * team;
  return q.parallel_for(sycl::range<1>{core::round_up(items, group)}, after, [=](sycl::id<1> item) {
    if (item[0] >= items) return;
    copy_share(table[item[0] / team], item[0] % team, team);
  });
}

sycl::event copy_box(sycl::queue& q, const event_list& after, box to, box from,
                     std::size_t row_bytes, std::size_t rows, std::size_t slices) {
  const auto bits_of = [](box b) {
    return core::address_of(b.start) | b.row_pitch | b.slice_pitch;
  };
  const std::size_t width = widest_unit_dividing(bits_of(to) | bits_of(from) | row_bytes);
  const std::size_t per_row = row_bytes / width;
  const std::size_t total = per_row * rows * slices;
  const std::size_t stride = std::min(core::round_up(total, group), most_items);

  return q.parallel_for(sycl::range<1>{stride}, after, [=](sycl::id<1> item) {
    for (std::size_t i = item[0]; i < total; i += stride) {
      const std::size_t row = i / per_row;
      const std::size_t y = row % rows;
      const std::size_t z = row / rows;
      copy_unit(to.row(y, z), from.row(y, z), i % per_row, width);
    }
  });
}

}  // namespace cistern::detail::kernels
