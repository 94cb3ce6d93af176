// The files that the program reads.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "cli/commands.hpp"
#include "trace/trace.hpp"

namespace cistern::cli {

// Reads with progress.
core::recording load_recording(const trace_arguments& from, bool details = false);

// Leaves out the devices that have only host memory, unless all are like that.
void keep_budgeted_devices(core::recording& r);

// "only pinned memory, only device 1". Empty if there is no filter.
std::string describe_filters(const trace_arguments& from);

// Rows of a trace that were not events, one sentence for each sort.
std::vector<std::string> remarks_on(const core::trace& t);

// Text from a trace, with what would upset a terminal replaced.
std::string printable(std::string_view text);

void print_json(const nlohmann::ordered_json& value);

}  // namespace cistern::cli
