#include <cistern/error.hpp>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "report/report.hpp"

namespace cistern::cli {

int report(const job_arguments& job, const std::string& output) {
  for (const std::string& path : job.paths) {
    if (std::error_code absent; std::filesystem::equivalent(path, output, absent))
      throw invalid_argument{"the report would overwrite its own trace; name another output"};
  }
  const std::string html = render_report(load_ranks(job, true));

  const auto cause = [&] {
    return fmt::format("cannot write {}: {}", output, std::generic_category().message(errno));
  };
  std::ofstream out{output, std::ios::binary};
  if (!out) throw invalid_argument{cause()};
  if (!(out << html).flush()) throw operation_failed{cause()};
  return 0;
}

}  // namespace cistern::cli
