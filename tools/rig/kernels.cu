// The source of generated/tools.ptx.inc.
#include "devices/cuda/entry_point.cuh"

#pragma clang force_cuda_host_device begin
#include "rig/kernel_bodies.hpp"
#pragma clang force_cuda_host_device end

using namespace cistern::cli::kernels;

CISTERN_ENTRY_POINT(cistern_spin, spin)
CISTERN_ENTRY_POINT(cistern_add_one, add_one)
CISTERN_ENTRY_POINT(cistern_stamp, stamp)
