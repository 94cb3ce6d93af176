// Makes a kernel body an entry point of a PTX module. See tools/dev/ptx.sh.
#pragma once

// What NVIDIA's headers would define. Clang's wrappers of the standard ones need it.
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))

#include <cstdlib>
#include <string_view>
#include <variant>

#define CISTERN_ENTRY_POINT(entry_name, ...)                                              \
  static_assert(std::string_view{__VA_ARGS__::name} == #entry_name);                      \
  extern "C" __attribute__((global)) void entry_name(const __VA_ARGS__ body) {            \
    const std::size_t item =                                                              \
        std::size_t{1} * __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + \
        __nvvm_read_ptx_sreg_tid_x();                                                     \
    if (item < body.items) body(item);                                                    \
  }
