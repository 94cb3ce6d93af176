#pragma once

#include <string>
#include <vector>

#include "cli/ranks.hpp"

namespace cistern::cli {

// One self-contained HTML page. The traces must have been read with their details.
std::string render_report(const std::vector<rank>& ranks);

}  // namespace cistern::cli
