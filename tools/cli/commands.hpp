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

// A trace for each rank.
struct job_arguments {
  std::vector<std::string> paths;
  trace_arguments filters{};  // with no path
};

int fit(const job_arguments& job, bool json);
int report(const job_arguments& job, const std::string& output);

// Without `later`, the job has two paths: the earlier trace and the later one.
int compare(job_arguments earlier, std::vector<std::string> later, bool json);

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
