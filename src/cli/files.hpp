// The files that the program reads.
#pragma once

#include <filesystem>
#include <string>

#include "trace/trace.hpp"

namespace cistern::cli {

// Found from the program's own place, so that an installed tree can be moved.
std::filesystem::path shipped_traces();
std::filesystem::path private_libraries();

// Reads with progress. `kind` is empty, or the one kind of memory to keep.
core::trace load_trace(const std::string& path, const std::string& kind = {}, bool details = false);

// Rows of a trace that were not events, one sentence for each sort.
std::vector<std::string> remarks_on(const core::trace& t);

}  // namespace cistern::cli
