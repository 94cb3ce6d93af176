#pragma once

#include <string>
#include <string_view>

#include "trace/trace.hpp"

namespace cistern::cli {

// One self-contained HTML page. The recording must have been read with its details. `filters` says
// what it leaves out.
std::string render_report(const core::recording& r, std::string_view title,
                          std::string_view filters);

}  // namespace cistern::cli
