/// @file
/// The ends of transfers: boxes, and ranges without their element type.
#pragma once

#include <cistern/kind.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace cistern {

/// The size of a box, in elements. `x` runs along memory.
struct extent {
  std::size_t x = 0;  ///< The elements in a row.
  std::size_t y = 1;  ///< The rows in a slice.
  std::size_t z = 1;  ///< The slices.
};

/// Where a box lies in a range, in elements.
struct layout {
  std::size_t offset = 0;       ///< Of the box's first element.
  std::size_t row_pitch = 0;    ///< From one row to the next; 0 if rows are packed.
  std::size_t slice_pitch = 0;  ///< From one slice to the next; 0 if slices are packed.
};

/// How shared memory will be used: see advise().
enum class advice : std::uint8_t {
  read_mostly,         ///< Each reader may keep a copy.
  prefer_device,       ///< It should live on the device.
  prefer_host,         ///< It should live on the host.
  accessed_by_device,  ///< It should stay mapped for the device, wherever it lives.
  accessed_by_host,    ///< It should stay mapped for the host, wherever it lives.
};

namespace untyped {

/// A range without its element type.
struct region {
  void* start;        ///< Its first byte.
  std::size_t bytes;  ///< Its size.
  /// Where the caller knows it. Otherwise a transfer finds out.
  std::optional<kind> memory{};
};

/// The ends of a copy, of equal size.
struct piece {
  region from;  ///< The source.
  region to;    ///< The destination.
};

/// A box and its two ends.
struct box_piece {
  region from;               ///< The range that is read.
  layout from_layout;        ///< Where the box lies in it.
  region to;                 ///< The range that is written.
  layout to_layout;          ///< Where the box lies in that.
  extent box;                ///< The size of the box.
  std::size_t element_size;  ///< In bytes.
};

/// One dimension of a strided array, in elements.
struct axis {
  std::size_t extent;  ///< The number of indices.
  std::size_t stride;  ///< From one index to the next.
};

/// An array of any rank. With no axes it is a flat range, which takes the shape of the other end.
struct strided_region {
  region first;                ///< Its first element, or all of a flat range.
  std::span<const axis> axes;  ///< One for each dimension.
};

/// What a copy waits for before it returns.
enum class completion : std::uint8_t {
  later,      ///< As copy_async().
  host_ends,  ///< As cistern::copy().
  all,        ///< Its end.
};

}  // namespace untyped
}  // namespace cistern
