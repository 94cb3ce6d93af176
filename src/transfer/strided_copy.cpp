#include "transfer/strided_copy.hpp"

#include <optional>

#include "backend/backend.hpp"
#include "transfer/transfer.hpp"

namespace cistern::transfer {
namespace {

// A DMA engine pays for each row, so a kernel packs narrower ones better.
constexpr std::size_t narrowest_dma_row = 256;

// That part of the box's stream, if it is whole rows at one pitch. Drivers count their span in an
// int.
std::optional<strided> as_plane(const strided& box, std::size_t offset, std::size_t bytes) {
  const std::size_t first = offset / box.row_bytes;
  const std::size_t rows = bytes / box.row_bytes;
  const bool whole = offset % box.row_bytes == 0 && bytes % box.row_bytes == 0;
  const bool even = box.rows == 1 || first % box.rows + rows <= box.rows;
  if (!whole || !even || rows * box.pitch() > INT32_MAX) return std::nullopt;
  return strided{box.row(first), box.row_bytes, rows, 1, box.pitch()};
}

bool crosses_the_link(const sycl::queue& q, const strided& a, const strided& b) {
  using sycl::usm::alloc;
  const auto type_of = [context = q.get_context()](const strided& box) {
    return sycl::get_pointer_type(box.start, context);
  };
  const std::pair types{type_of(a), type_of(b)};
  return types == std::pair{alloc::host, alloc::device} ||
         types == std::pair{alloc::device, alloc::host};
}

}  // namespace

std::function<void(sycl::handler&)> strided_copy(const sycl::queue& q, const kernel_set& kernels,
                                                 const strided& to, const strided& from,
                                                 std::size_t offset, std::size_t bytes) {
  const auto target = as_plane(to, offset, bytes);
  const auto source = as_plane(from, offset, bytes);
  if (target && source && to.row_bytes >= narrowest_dma_row && backend::has_plane_dma(q) &&
      crosses_the_link(q, *target, *source)) {
    return [=](sycl::handler& group) { backend::copy_plane(group, *target, *source); };
  }
  return
      [=, &kernels](sycl::handler& group) { kernels.copy_stream(group, to, from, offset, bytes); };
}

}  // namespace cistern::transfer
