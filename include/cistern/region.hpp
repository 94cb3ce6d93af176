/// @file
/// The ends of transfers: boxes, and ranges without their element type.
#pragma once

#include <cistern/kind.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace cistern {

/// The size of a box, in elements. `x` runs along memory.
struct extent {
  std::size_t x = 0;
  std::size_t y = 1;
  std::size_t z = 1;
};

/// Where a box lies in a range, in elements.
struct layout {
  std::size_t offset = 0;       ///< Of the box's first element.
  std::size_t row_pitch = 0;    ///< From one row to the next; 0 if rows are packed.
  std::size_t slice_pitch = 0;  ///< From one slice to the next; 0 if slices are packed.
};

namespace untyped {

/// A range without its element type.
struct region {
  void* start;
  std::size_t bytes;
  /// Where the caller knows it. Otherwise a transfer finds out.
  std::optional<kind> memory{};
};

/// The ends of a copy, of equal size.
struct piece {
  region from;
  region to;
};

/// A box and its two ends.
struct box_piece {
  region from;
  layout from_layout;
  region to;
  layout to_layout;
  extent box;
  std::size_t element_size;
};

/// What a copy waits for before it returns.
enum class completion : std::uint8_t {
  later,      ///< As copy_async().
  host_ends,  ///< As cistern::copy().
  all,        ///< Its end.
};

}  // namespace untyped
}  // namespace cistern
