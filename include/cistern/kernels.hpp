/// @file
/// Compiles Cistern's few kernels for the program's own device targets.
///
/// Where the library was built for other targets, as a packaged one may be, fills, boxes and
/// batches fall back on the runtime's copies, which are slower. Including this in one source file
/// of the program restores their speed. There is nothing to call.
#pragma once

#include <cistern/detail/kernels.hpp>

namespace cistern::detail {

struct in_program;

struct program_kernels {
  program_kernels() { add_kernels(set); }
  program_kernels(const program_kernels&) = delete;
  program_kernels& operator=(const program_kernels&) = delete;
  ~program_kernels() { remove_kernels(set); }

  compiled_kernels<in_program> set;
};

// Hidden, so that each shared library has its own, and takes it along when it is unloaded.
[[gnu::visibility("hidden")]] inline const program_kernels kernels_of_this_binary;

}  // namespace cistern::detail
