#include <cistern/error.hpp>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "report/report.hpp"

namespace cistern::cli {

int report(const report_arguments& arguments) {
  std::error_code absent;
  if (std::filesystem::equivalent(arguments.trace, arguments.output, absent)) {
    throw invalid_argument{"the report would overwrite its own trace; name another output"};
  }
  const core::trace t = load_trace(arguments.trace, arguments.kind, true);
  const std::string page = core::render_report(t, core::file_name(arguments.trace), remarks_on(t));

  const auto cause = [&] {
    return core::concat("cannot write ", arguments.output, ": ",
                        std::generic_category().message(errno));
  };
  std::ofstream out{arguments.output, std::ios::binary};
  if (!out) throw invalid_argument{cause()};
  if (!(out << page).flush()) throw error{cause()};
  return 0;
}

}  // namespace cistern::cli
