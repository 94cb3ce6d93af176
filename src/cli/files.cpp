#include "cli/files.hpp"

#include "base/size.hpp"
#include "base/text.hpp"
#include "cli/terminal.hpp"
#include "trace/reader.hpp"

namespace cistern::cli {
namespace {

std::filesystem::path from_program(const char* relative) {
  return (std::filesystem::read_symlink("/proc/self/exe").parent_path() / relative)
      .lexically_normal();
}

}  // namespace

std::filesystem::path shipped_traces() { return from_program(CISTERN_TRACES_FROM_BIN); }
std::filesystem::path private_libraries() { return from_program(CISTERN_PRIVATE_LIBS_FROM_BIN); }

core::trace load_trace(const std::string& path, const std::string& kind, bool details) {
  progress reading;
  core::read_options options{
      .details = details, .on_progress = [&](std::uint64_t lines) {
        reading.show("reading line " + format_number(static_cast<double>(lines)));
      }};
  if (!kind.empty()) options.only = core::kind_named(kind);
  return core::read_trace(path, options);
}

std::vector<std::string> remarks_on(const core::trace& t) {
  std::vector<std::string> remarks;
  if (t.failed_allocations != 0) {
    remarks.push_back(core::concat(
        "Allocations that failed in the recorded run, left out: ", t.failed_allocations, '.'));
  }
  if (t.peak_wanted_bytes > t.peak_live_bytes) {
    remarks.push_back(core::concat("With them, at least ", core::format_size(t.peak_wanted_bytes),
                                   " would have been live: no smaller budget is enough."));
  }
  if (t.events.empty()) remarks.emplace_back("The trace has no blocks, or none of that kind.");
  if (t.unmatched_frees != 0) {
    remarks.push_back(core::concat(
        "Frees of blocks from before the log began, left out: ", t.unmatched_frees, '.'));
  }
  if (t.interrupted_line != 0) {
    remarks.push_back(
        core::concat("Line ", t.interrupted_line, ", the last, is cut short and left out."));
  }
  return remarks;
}

}  // namespace cistern::cli
