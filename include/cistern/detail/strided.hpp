/// @file
/// Not for direct use.
#pragma once

#include <algorithm>
#include <cstddef>

namespace cistern::detail {

struct byte_copy {
  std::byte* to;
  const std::byte* from;
  std::size_t bytes;
};

// The longest value that a kernel takes as an argument.
inline constexpr std::size_t widest_fill_value = 64;

// Rows of bytes, in slices. Its *stream* is those bytes one after another.
struct strided {
  std::byte* start;
  std::size_t row_bytes;
  std::size_t rows = 1;  // in a slice
  std::size_t slices = 1;
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;

  [[nodiscard]] std::size_t bytes() const { return row_bytes * rows * slices; }

  // From its first byte to its last.
  [[nodiscard]] std::size_t span() const {
    return (slices - 1) * slice_pitch + (rows - 1) * row_pitch + row_bytes;
  }
  [[nodiscard]] bool is_contiguous() const { return span() == bytes(); }

  // From its first row to its second.
  [[nodiscard]] std::size_t pitch() const { return rows > 1 ? row_pitch : slice_pitch; }

  // Counting through all slices.
  [[nodiscard]] std::byte* row(std::size_t n) const {
    return start + n % rows * row_pitch + n / rows * slice_pitch;
  }

  // Calls visit(address, length) for each contiguous part of `length` bytes of the stream.
  template <class Visit>
  void for_each_part(std::size_t offset, std::size_t length, Visit visit) const {
    if (is_contiguous()) return visit(start + offset, length);
    std::size_t x = offset % row_bytes;
    std::size_t y = offset / row_bytes % rows;
    std::size_t z = offset / row_bytes / rows;
    for (std::size_t part = 0; length != 0; length -= part, x = 0) {
      part = std::min(length, row_bytes - x);
      visit(start + z * slice_pitch + y * row_pitch + x, part);
      if (++y == rows) y = 0, ++z;
    }
  }
};

}  // namespace cistern::detail
