// The library's only kernels. Each becomes the command of a group.
#pragma once

#include <sycl/sycl.hpp>

#include <cstddef>
#include <span>

#include "transfer/strided.hpp"

namespace cistern::transfer::kernels {

inline constexpr std::size_t largest_inline_value = 64;

// Repeats a value of at most that size over `bytes` bytes. Neither needs any alignment.
void fill(sycl::handler& group, std::byte* to, std::size_t bytes, std::span<const std::byte> value);

// Repeats the `period` bytes before `to`.
void repeat(sycl::handler& group, std::byte* to, std::size_t bytes, std::size_t period);

struct piece {
  std::byte* to;
  const std::byte* from;
  std::size_t bytes;
};

void copy(sycl::handler& group, const piece& p);

// `pieces` must be memory that the device can read. A team of work-items copies each.
void copy_pieces(sycl::handler& group, std::span<const piece> pieces);

// The two have one shape.
void copy_box(sycl::handler& group, const core::strided& to, const core::strided& from);

// Between `packed` and the part of a box's stream at `offset`.
void scatter(sycl::handler& group, const core::strided& to, std::size_t offset,
             std::span<std::byte> packed);
void gather(sycl::handler& group, const core::strided& from, std::size_t offset,
            std::span<std::byte> packed);

}  // namespace cistern::transfer::kernels
