#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.hpp"

namespace cistern::core {

// One self-contained HTML page. The trace must have been read with its details.
std::string render_report(const trace& t, std::string_view title,
                          const std::vector<std::string>& remarks);

}  // namespace cistern::core
