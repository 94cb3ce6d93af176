// Which parts of boxes an NVIDIA card copies by DMA, through its driver or through SYCL.
#pragma once

#include "device/device.hpp"

namespace cistern::on_cuda {

struct planes {
  core::strided to;
  core::strided from;
};

// That part of two boxes as one slice of rows each, if DMA copies it faster than a kernel does.
// Only across the link, and not for narrow rows, since the DMA engine pays for each.
inline std::optional<planes> planes_for_dma(const core::context_api& in, const core::strided& to,
                                            const core::strided& from, std::size_t offset,
                                            std::size_t bytes) {
  constexpr std::size_t narrowest_row = 256;
  const std::size_t first = offset / to.row_bytes;
  const std::size_t rows = bytes / to.row_bytes;
  const bool whole_rows = offset % to.row_bytes == 0 && bytes % to.row_bytes == 0;
  const bool one_pitch = to.rows == 1 || first % to.rows + rows <= to.rows;
  const bool fits_an_int = rows * std::max(to.pitch(), from.pitch()) <= INT32_MAX;
  if (to.row_bytes < narrowest_row || !whole_rows || !one_pitch || !fits_an_int) return {};

  const planes part{{to.row(first), to.row_bytes, rows, 1, to.pitch()},
                    {from.row(first), to.row_bytes, rows, 1, from.pitch()}};
  const std::pair kinds{in.classify(part.to.start), in.classify(part.from.start)};
  const bool crosses_the_link = kinds == std::pair{kind::pinned, kind::device} ||
                                kinds == std::pair{kind::device, kind::pinned};
  return crosses_the_link ? std::optional{part} : std::nullopt;
}

}  // namespace cistern::on_cuda
