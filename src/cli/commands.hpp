// The program's commands. Each returns its exit status, or throws: invalid_argument and
// device_not_found mean bad input, and anything else a failed run.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cistern::cli {

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

int show_devices(bool json);

struct replay_arguments {
  std::string trace;
  std::string device = "auto";
  std::string simulate;  // slabs, virtual, or empty for a real device
  std::string allocator = "pool";
  std::string kind;
  std::optional<std::string> budget;
  unsigned passes = 4;
  std::size_t lag = 0;
  bool compare = false;
  bool verify = false;
  bool json = false;
};
int replay(const replay_arguments& arguments);

struct bench_arguments {
  std::string device = "auto";
  std::vector<std::string> only;
  bool quick = false;
  bool json = false;
};
std::vector<std::string> bench_sections();
int bench(const bench_arguments& arguments);

struct report_arguments {
  std::string trace;
  std::string output;
  std::string kind;
};
int report(const report_arguments& arguments);

struct run_arguments {
  std::vector<std::string> program;
  std::string record;
  bool check = false;
  bool no_pool = false;
  bool async_free = false;
};
int run(const run_arguments& arguments);

}  // namespace cistern::cli
