// The traces of a job, one for each rank.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "trace/trace.hpp"

namespace cistern::cli {

struct rank {
  trace_arguments from;
  std::string name;  // its path, less the folder that all are in
  core::recording recording;
};

// In the order of their names, with 9 before 10.
std::vector<rank> load_ranks(const job_arguments& job, bool details = false);

// A rank's peak is that of its fullest device, with the requests that failed.
struct balance {
  explicit balance(const std::vector<rank>& ranks);

  [[nodiscard]] double imbalance() const;  // the worst peak over the mean
  [[nodiscard]] std::string sentence() const;
  [[nodiscard]] nlohmann::ordered_json json() const;

  const char* counted = "device and shared memory";
  std::vector<std::size_t> peaks;
  const rank* worst = nullptr;
  std::size_t most = 0;
  std::size_t mean = 0;
  std::size_t least = 0;
};

}  // namespace cistern::cli
