// The `cistern` program. It links no SYCL runtime, which would take a short program under `run` a
// few percent of its time to load. Every other command is left to `cistern-tools`.
#include <unistd.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <span>
#include <system_error>

#include "cli/exit_status.hpp"
#include "cli/installation.hpp"
#include "launcher/run_command.hpp"

namespace cistern::cli {
namespace {

// `words` starts with "run".
int parse_and_run(std::span<char*> words) {
  run_arguments a;
  CLI::App app{run_description, "cistern run"};
  app.footer("Put -- before the program: cistern run [OPTIONS] -- PROGRAM [ARGS...]");
  app.add_option("--record", a.record, "Write a trace")->type_name("TRACE");
  app.add_flag("--check", a.check, "Look for overruns, writes after free and leaks");
  app.add_flag("--no-pool", a.no_pool, "Only observe");
  app.add_flag("--async-free", a.async_free, "Let sycl::free return without waiting");
  app.add_option("--transfers", a.transfers,
                 "Make large pageable copies and slow fills with Cistern; auto: except on a CPU")
      ->transform(CLI::IsMember{{"auto", "on", "off"}, CLI::ignore_case})
      ->capture_default_str();

  // What follows "--" is the program's own, and must reach it untouched.
  const auto dashes = std::ranges::find(words, std::string_view{"--"});
  if (dashes != words.end()) a.program.assign(dashes + 1, words.end());
  try {
    app.parse(static_cast<int>(dashes - words.begin()), words.data());
  } catch (const CLI::ParseError& failure) {
    if (app.exit(failure) == 0) return 0;
    if (dashes == words.end()) std::cerr << app.get_footer() << '\n';
    return exit_bad_input;
  }
  return run(a);
}

[[noreturn]] void start_tools(char** argv) {
  const std::string tools = private_files() / "cistern-tools";
  execv(tools.c_str(), argv);
  throw std::system_error{errno, std::generic_category(), "cannot start " + tools};
}

}  // namespace
}  // namespace cistern::cli

int main(int argc, char** argv) {
  using namespace cistern::cli;
  return exit_status_of([&] {
    if (argc < 2 || argv[1] != std::string_view{"run"}) start_tools(argv);
    return parse_and_run({argv + 1, argv + argc});
  });
}
