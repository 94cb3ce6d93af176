// <cistern/detail/grid.hpp>
#include <cistern/detail/grid.hpp>

#include <cistern/error.hpp>

#include <bit>
#include <numeric>

#include "base/size.hpp"
#include "base/text.hpp"
#include "heap/block.hpp"

namespace cistern {

detail::grid_storage detail::lay_out(std::span<grid_axis> axes, bool row_major,
                                     std::size_t row_alignment, std::size_t element_size) {
  if (row_alignment != 0 && !std::has_single_bit(row_alignment)) {
    throw invalid_argument{fmt::format(
        "the rows' alignment is {} bytes; it must be a power of two, or 0", row_alignment)};
  }
  const std::size_t unit =
      row_alignment == 0 ? 1 : row_alignment / std::gcd(row_alignment, element_size);
  grid_storage result{.size = 1};
  bool is_empty = false;
  for (std::size_t n = 0; n < axes.size(); ++n) {
    const std::size_t dimension = row_major ? axes.size() - 1 - n : n;
    grid_axis& a = axes[dimension];
    const auto extent = static_cast<std::size_t>(a.extent);
    const auto ghosts = static_cast<std::size_t>(a.ghosts);
    std::size_t cells = extent + 2 * ghosts;
    is_empty = is_empty || cells == 0;
    if (n == 0) {
      result.lead_in = core::round_up(ghosts, unit) - ghosts;
      cells = core::round_up(cells, unit);
    }
    a.stride = result.size;
    // No stride may be 0, even in an array without cells.
    if (std::max({extent, ghosts, unit}) > core::largest_request ||
        __builtin_mul_overflow(a.stride, std::max<std::size_t>(cells, 1), &result.size) ||
        result.size > core::largest_request) {
      throw out_of_range{fmt::format(
          "dimension {} has {} cells and {} ghost cells; that is negative, or too large an array",
          dimension, a.extent, a.ghosts)};
    }
  }
  if (is_empty) return {};
  result.size += result.lead_in;
  return result;
}

std::size_t detail::offset_of_box(std::span<const grid_axis> axes,
                                  std::span<const std::ptrdiff_t> corner,
                                  std::span<const std::ptrdiff_t> extents) {
  std::size_t offset = 0;
  for (std::size_t r = 0; r < axes.size(); ++r) {
    const auto [extent, ghosts, stride] = axes[r];
    if (corner[r] < -ghosts || extents[r] < 0 || extents[r] > extent + ghosts - corner[r]) {
      throw out_of_range{
          fmt::format("a box of {} cells from index {} runs off dimension {}, which has the "
                      "indices [{}, {})",
                      extents[r], corner[r], r, -ghosts, extent + ghosts)};
    }
    offset += static_cast<std::size_t>(corner[r] + ghosts) * stride;
  }
  return offset;
}

const detail::grid_axis& detail::axis_with_faces(std::span<const grid_axis> axes, std::size_t r) {
  if (r >= axes.size())
    throw out_of_range{fmt::format("an array of rank {} has no dimension {}", axes.size(), r)};
  if (axes[r].extent < axes[r].ghosts) {
    throw out_of_range{fmt::format("dimension {} has {} cells, too few to fill {} ghost layers", r,
                                   axes[r].extent, axes[r].ghosts)};
  }
  return axes[r];
}

}  // namespace cistern
