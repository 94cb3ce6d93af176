// What a trace says of the blocks that an adapter allocates. C++17.
#pragma once

#include <unistd.h>
#include <cistern/recording.hpp>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace cistern {

// The trace's row for each allocation that `action` makes.
template <class Action>
std::vector<std::string> allocations_recorded_in(Action action) {
  const auto path = std::filesystem::temp_directory_path() /
                    ("cistern-adapter-" + std::to_string(getpid()) + ".csv");
  start_recording(path);
  action();
  stop_recording();
  std::vector<std::string> rows;
  std::ifstream trace{path};
  for (std::string row; std::getline(trace, row);) {
    if (row.find(",allocate,") != std::string::npos) rows.push_back(row);
  }
  std::filesystem::remove(path);
  return rows;
}

// Whether a row names this line of the caller's file.
inline bool names_line(const std::string& row, int line, const char* file = __builtin_FILE()) {
  const std::string name = std::filesystem::path{file}.filename();
  return row.find(name + ':' + std::to_string(line) + '"') != std::string::npos;
}

}  // namespace cistern
