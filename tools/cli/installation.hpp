// Where Cistern's files are. They are found from the program's own place, so that an installed tree
// can be moved.
#pragma once

#include <filesystem>

namespace cistern::cli {

std::filesystem::path shipped_traces();
std::filesystem::path private_files();

}  // namespace cistern::cli
