/// @file
/// Where an ndbuffer's cells lie in its block. Not for direct use.
#pragma once

#include <cistern/export.h>

#include <cstddef>
#include <span>

namespace cistern::detail {

// All lengths are in elements.
struct grid_axis {
  std::ptrdiff_t extent = 0;
  std::ptrdiff_t ghosts = 0;  // on each side
  std::size_t stride = 1;
};

struct grid_storage {
  std::size_t lead_in = 0;  // before the first cell, ghost or not
  std::size_t size = 0;
};

// Sets the strides. `row_alignment` is in bytes.
CISTERN_API grid_storage lay_out(std::span<grid_axis> axes, bool row_major,
                                 std::size_t row_alignment, std::size_t element_size);

// From the first cell to a box's corner. Throws out_of_range unless the box is within the cells.
CISTERN_API std::size_t offset_of_box(std::span<const grid_axis> axes,
                                      std::span<const std::ptrdiff_t> corner,
                                      std::span<const std::ptrdiff_t> extents);

// Throws out_of_range if there is no such dimension, or it has fewer cells than ghost layers.
CISTERN_API const grid_axis& axis_with_faces(std::span<const grid_axis> axes, std::size_t r);

}  // namespace cistern::detail
