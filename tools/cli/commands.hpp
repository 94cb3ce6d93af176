// The commands of `cistern-tools`. Each returns its exit status, or throws.
#pragma once

#include <cistern/version.h>

#include <optional>
#include <string>
#include <vector>

#include "cli/exit_status.hpp"

namespace cistern::cli {

inline std::string version_text() {
  return fmt::format("{}.{}.{}", CISTERN_VERSION_MAJOR, CISTERN_VERSION_MINOR,
                     CISTERN_VERSION_PATCH);
}

int show_devices(bool json);
int doctor(const std::string& resource, bool json);

// A file, and the blocks of it to keep. An empty filter keeps all.
struct trace_arguments {
  std::string path;
  std::string kind{};
  std::string device{};
  std::string stream{};
};

int fit(const trace_arguments& from, bool json);
int compare(const trace_arguments& first, const std::string& second, bool json);
int report(const trace_arguments& from, const std::string& output);

struct replay_arguments {
  trace_arguments trace;
  std::string device = "auto";
  std::string simulate;  // slabs, virtual, or empty for a real device
  std::string allocator = "pool";
  std::string profile = "cuda";
  std::optional<std::string> budget;
  unsigned passes = 4;
  std::size_t lag = 0;
  bool compare = false;
  bool verify = false;
  bool busy = false;
  bool json = false;
};
int replay(const replay_arguments& arguments);

struct bench_arguments {
  std::string device = "auto";
  std::vector<std::string> only;
  bool quick = false;
  bool json = false;
};

int bench(const bench_arguments& arguments);

}  // namespace cistern::cli
