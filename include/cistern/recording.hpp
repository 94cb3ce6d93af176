/// @file
/// Recording part of a run. `CISTERN_RECORD` records all of it.
#pragma once

#include <cistern/export.h>

#include <string>

namespace cistern {

/// Writes every pool's allocations and frees to a trace from now on. Blocks that are live already
/// are not in it. `%p` in the name is the process id, and `%r` the MPI rank.
/// @throws invalid_argument if the file cannot be made, or a recording is running.
CISTERN_API void start_recording(const std::string& path);

/// Completes the file. Does nothing if no recording is running.
CISTERN_API void stop_recording();

}  // namespace cistern
