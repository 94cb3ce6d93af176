#pragma once

#include <string>
#include <vector>

namespace cistern::cli {

inline constexpr const char* run_description = "Run an unmodified DPC++ program on the pool";

struct run_arguments {
  std::vector<std::string> program;
  std::string record;
  std::string transfers = "auto";
  bool check = false;
  bool no_pool = false;
  bool async_free = false;
};
int run(const run_arguments& arguments);

}  // namespace cistern::cli
