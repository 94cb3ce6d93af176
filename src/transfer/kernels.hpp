// The library's only kernels. Each returns the event of one command.
#pragma once

#include <cistern/queue.hpp>

#include <cstddef>
#include <span>

namespace cistern::detail::kernels {

inline constexpr std::size_t largest_inline_value = 64;

// Repeats a value of at most that size over `bytes` bytes. Neither needs any alignment.
sycl::event fill(sycl::queue& q, const event_list& after, std::byte* to, std::size_t bytes,
                 std::span<const std::byte> value);

// Repeats the `period` bytes before `to`.
sycl::event repeat(sycl::queue& q, const event_list& after, std::byte* to, std::size_t bytes,
                   std::size_t period);

struct piece {
  std::byte* to;
  const std::byte* from;
  std::size_t bytes;
};

sycl::event copy(sycl::queue& q, const event_list& after, const piece& p);

// `pieces` must be memory that the device can read. A team of work-items copies each.
sycl::event copy_pieces(sycl::queue& q, const event_list& after, std::span<const piece> pieces);

// Rows of bytes, in slices.
struct box {
  std::byte* start;
  std::size_t row_pitch;
  std::size_t slice_pitch;

  [[nodiscard]] std::byte* row(std::size_t y, std::size_t z) const {
    return start + y * row_pitch + z * slice_pitch;
  }
};

sycl::event copy_box(sycl::queue& q, const event_list& after, box to, box from,
                     std::size_t row_bytes, std::size_t rows, std::size_t slices);

}  // namespace cistern::detail::kernels
