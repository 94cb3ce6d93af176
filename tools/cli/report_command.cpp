#include <cistern/error.hpp>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "report/report.hpp"

namespace cistern::cli {

int report(const trace_arguments& from, const std::string& output) {
  std::error_code absent;
  if (std::filesystem::equivalent(from.path, output, absent)) {
    throw invalid_argument{"the report would overwrite its own trace; name another output"};
  }
  const std::string html =
      render_report(load_recording(from, true), core::file_name(from.path), describe_filters(from));

  const auto cause = [&] {
    return fmt::format("cannot write {}: {}", output, std::generic_category().message(errno));
  };
  std::ofstream out{output, std::ios::binary};
  if (!out) throw invalid_argument{cause()};
  if (!(out << html).flush()) throw operation_failed{cause()};
  return 0;
}

}  // namespace cistern::cli
