// Where Cistern's files are. They are found from the program's own place, so that an installed tree
// can be moved.
#pragma once

#include <filesystem>

namespace cistern::cli {

inline std::filesystem::path from_program(const char* relative) {
  return (std::filesystem::read_symlink("/proc/self/exe").parent_path() / relative)
      .lexically_normal();
}

inline std::filesystem::path shipped_traces() { return from_program(CISTERN_TRACES); }
inline std::filesystem::path private_files() { return from_program(CISTERN_PRIVATE_FILES); }

}  // namespace cistern::cli
