#include "launcher/run_command.hpp"

#include <sys/wait.h>
#include <unistd.h>
#include <cistern/error.hpp>

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "base/environment.hpp"
#include "base/size.hpp"
#include "base/text.hpp"
#include "cli/exit_status.hpp"
#include "cli/installation.hpp"
#include "intercept/protocol.hpp"
#include "launcher/asan.hpp"
#include "launcher/child.hpp"

namespace cistern::cli {
namespace {

namespace fs = std::filesystem;

class scratch_folder {
public:
  scratch_folder() {
    std::string name = fs::temp_directory_path() / "cistern-run-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw operation_failed{"cannot create a temporary folder like " + name};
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

void append_to_list(const char* name, const std::string& item) {
  const auto others = core::process_variable(name);
  set_variable(name, others ? *others + ':' + item : item);
}

void prepare_environment(const run_arguments& a, const scratch_folder& scratch) {
  fs::path shim = private_files() / "libcistern_preload.so";
  if (!fs::exists(shim)) {
    throw unsupported{fmt::format(
        "cistern run needs a Cistern that was built with DPC++; {} is missing", shim.string())};
  }
  if (shim.string().find_first_of(" :") != std::string::npos) {  // LD_PRELOAD cannot quote these
    fs::create_directory_symlink(shim.parent_path(), scratch / "lib");
    shim = scratch / "lib" / shim.filename();
  }
  append_to_list("LD_PRELOAD", shim);
  append_to_list("ASAN_OPTIONS", asan_allows_preloading);
  set_variable(intercept::journal_variable, scratch / "journal");
  set_variable(intercept::async_free_variable, a.async_free ? "1" : "0");
  set_variable(intercept::transfers_variable,
               a.no_pool && a.transfers == "auto" ? "off" : a.transfers);
  if (a.no_pool) set_variable("CISTERN_POOL", "off");
  if (a.check) {
    set_variable("CISTERN_CHECK", "1");
    set_variable("CISTERN_CHECK_LOG", scratch / "findings");
  }
  if (!a.record.empty()) {
    const fs::path trace = fs::absolute(a.record);
    if (access(trace.parent_path().c_str(), W_OK) != 0 && !fs::exists(trace)) {
      throw invalid_argument{
          fmt::format("cannot record to {}: its folder is missing or read-only", a.record)};
    }
    set_variable("CISTERN_RECORD", trace);
  }
}

void print_totals(const intercept::totals& all, std::size_t processes) {
  core::warn(fmt::format(
      "{} USM calls took {} driver calls: {} saved{}", all.calls, all.driver_calls,
      core::saturating_sub(all.calls, all.driver_calls),
      all.passed_through != 0 ? fmt::format("; {} more passed through", all.passed_through) : ""));
  core::warn(
      fmt::format("peak live {}, peak reserved {}{}", core::format_size(all.peak_live_bytes),
                  core::format_size(all.peak_reserved_bytes),
                  processes > 1 ? fmt::format(", summed over {} processes", processes) : ""));
  if (all.transfers != 0)
    core::warn(fmt::format("{} copies and fills went to the transfer engine", all.transfers));
}

const char* why_no_call_was_seen(bool reached_sycl, int wait_status) {
  if (reached_sycl) {
    return "the program made no USM call of its own; its calls to Cistern are pooled already, and "
           "memory in sycl::buffers cannot be";
  }
  if (wait_status != 0) return "the program failed, and no call to DPC++'s libsycl had been seen";
  return "no process loaded DPC++'s libsycl as a shared library, or it ignores LD_PRELOAD";
}

// False if a process ended before its last steps.
bool summarise(const fs::path& journal, int wait_status) {
  const bool signalled = WIFSIGNALED(wait_status);
  std::size_t started = 0;
  std::size_t ended = 0;
  std::set<std::string> unserved;
  intercept::totals all;
  std::ifstream lines{journal};
  for (std::string word, rest; lines >> word && std::getline(lines, rest);) {
    if (word == intercept::started) {
      ++started;
    } else if (word == intercept::ended) {
      ++ended;
      intercept::totals one;
      std::istringstream{rest} >> one;
      all += one;
    } else if (word == intercept::unserved) {
      unserved.emplace(core::trimmed(rest));
    } else {
      core::warn(core::trimmed(rest));
    }
  }

  const bool any_call = all.calls + all.passed_through != 0;
  const bool abruptly = ended < started || (signalled && started == 0);
  if (abruptly) core::warn("the program ended abruptly, so its calls were not counted");
  if (!any_call && !abruptly && unserved.empty())
    unserved.insert(why_no_call_was_seen(started != 0, wait_status));
  for (const std::string& reason : unserved)
    core::warn(
        fmt::format("nothing was intercepted{}: {}", any_call ? " in one process" : "", reason));
  if (any_call) print_totals(all, ended);
  return !abruptly && !signalled;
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
    const bool ended_well = summarise(scratch / "journal", status);
    findings = count_lines(scratch / "findings");
    const std::string found = fmt::format("{} finding{}", findings, findings == 1 ? "" : "s");
    if (arguments.check && ended_well) core::warn(found);
    if (arguments.check && !ended_well) {
      core::warn(fmt::format(
          "the checks at exit did not run, so overruns and leaks may have gone unseen{}",
          findings != 0 ? "; before that, " + found : ""));
    }
  }
  return status == 0 && findings != 0 ? exit_failed : end_like(status);
}

}  // namespace cistern::cli
