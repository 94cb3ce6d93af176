// The source of generated/library.ptx.inc.
#include "devices/cuda/entry_point.cuh"

#pragma clang force_cuda_host_device begin
#include <cistern/detail/kernel_bodies.hpp>
#pragma clang force_cuda_host_device end

using namespace cistern::detail::kernels;

CISTERN_ENTRY_POINT(cistern_fill_few, fill_words<few_words>)
CISTERN_ENTRY_POINT(cistern_fill_any, fill_words<any_words>)
CISTERN_ENTRY_POINT(cistern_copy_range, copy_range)
CISTERN_ENTRY_POINT(cistern_copy_pieces, copy_pieces)
CISTERN_ENTRY_POINT(cistern_rows_32, copy_rows<std::uint32_t>)
CISTERN_ENTRY_POINT(cistern_rows_64, copy_rows<std::uint64_t>)
