#include <unistd.h>
#include <cistern/error.hpp>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/environment.hpp"
#include "base/size.hpp"
#include "base/text.hpp"
#include "cli/child.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "preload/protocol.hpp"

namespace cistern::cli {
namespace {

namespace fs = std::filesystem;

class scratch_folder {
public:
  scratch_folder() {
    std::string name = fs::temp_directory_path() / "cistern-run-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw error{"cannot create a temporary folder like " + name};
    path_ = fs::absolute(name);
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path operator/(const char* name) const { return path_ / name; }

private:
  fs::path path_;
};

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

void prepare_environment(const run_arguments& a, const scratch_folder& scratch) {
  fs::path shim = private_libraries() / "libcistern_preload.so";
  if (!fs::exists(shim)) {
    throw unsupported{core::concat("cistern run needs a Cistern that was built with DPC++; ",
                                   shim.string(), " is missing")};
  }
  if (shim.string().find_first_of(" :") != std::string::npos) {  // LD_PRELOAD cannot quote these
    fs::create_directory_symlink(shim.parent_path(), scratch / "lib");
    shim = scratch / "lib" / shim.filename();
  }
  const auto others = core::process_variable("LD_PRELOAD");
  set_variable("LD_PRELOAD", others ? *others + ':' + shim.string() : shim.string());
  set_variable(preload::journal_variable, scratch / "journal");
  set_variable(preload::async_free_variable, a.async_free ? "1" : "0");
  if (a.no_pool) set_variable("CISTERN_POOL", "off");
  if (a.check) {
    set_variable("CISTERN_CHECK", "1");
    set_variable("CISTERN_CHECK_LOG", scratch / "findings");
  }
  if (!a.record.empty()) {
    const fs::path trace = fs::absolute(a.record);
    if (access(trace.parent_path().c_str(), W_OK) != 0 && !fs::exists(trace)) {
      throw invalid_argument{
          core::concat("cannot record to ", a.record, ": its folder is missing or read-only")};
    }
    set_variable("CISTERN_RECORD", trace);
  }
}

void summarise(const fs::path& journal) {
  std::size_t started = 0;
  std::size_t ended = 0;
  bool remarked = false;
  preload::totals all;
  std::ifstream lines{journal};
  for (std::string word, rest; lines >> word && std::getline(lines, rest);) {
    if (word == preload::started) {
      ++started;
    } else if (word == preload::ended) {
      ++ended;
      preload::totals one;
      std::istringstream{rest} >> one;
      all += one;
    } else {
      core::warn(core::trimmed(rest));
      remarked = true;
    }
  }

  if (ended < started) {
    core::warn("the program ended abruptly, so its calls were not counted");
  } else if (all.calls + all.passed_through == 0 && !remarked) {
    core::warn("nothing was intercepted: the program made no USM call through DPC++'s libsycl");
  }
  if (all.calls + all.passed_through == 0) return;
  core::warn(core::concat(
      all.calls, " USM calls took ", all.driver_calls,
      " driver calls: ", core::saturating_sub(all.calls, all.driver_calls), " saved",
      all.passed_through != 0 ? core::concat("; ", all.passed_through, " more passed through")
                              : ""));
  core::warn(core::concat("peak live ", core::format_size(all.peak_live_bytes), ", peak reserved ",
                          core::format_size(all.peak_reserved_bytes),
                          ended > 1 ? core::concat(", summed over ", ended, " processes") : ""));
}

std::size_t count_lines(const fs::path& file) {
  std::ifstream lines{file};
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line);) ++count;
  return count;
}

}  // namespace

int run(const run_arguments& arguments) {
  if (arguments.program.empty())
    throw invalid_argument{"name a program: cistern run [OPTIONS] -- PROGRAM [ARGS...]"};
  int status = 0;
  std::size_t findings = 0;
  {
    const scratch_folder scratch;
    prepare_environment(arguments, scratch);
    status = run_child(arguments.program);
    summarise(scratch / "journal");
    findings = count_lines(scratch / "findings");
    if (arguments.check)
      core::warn(core::concat(findings, findings == 1 ? " finding" : " findings"));
  }
  return status == 0 && findings != 0 ? exit_failed : end_like(status);
}

}  // namespace cistern::cli
