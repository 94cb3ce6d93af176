// The command line.
#include <cistern/version.h>
#include <CLI/CLI.hpp>
#include <cistern/error.hpp>

#include <algorithm>
#include <iostream>

#include "base/text.hpp"
#include "cli/commands.hpp"

namespace cistern::cli {
namespace {

// Declares the commands, and runs the one that is named.
class command_line {
public:
  command_line() {
    app_.set_version_flag("--version", version_text());
    app_.require_subcommand(1);
    add_json(
        command("devices", "List the devices, best first", [this] { return show_devices(json_); }),
        json_);
    add_doctor();
    add_replay();
    add_bench();
    add_fit();
    add_report();
    add_compare();
    add_run();
  }

  int execute(int argc, char** argv) {
    // What follows "run ... --" is the program's own, and must reach it untouched.
    const std::vector<std::string> words(argv, argv + argc);
    const auto dashes = std::ranges::find(words, "--");
    if (dashes != words.end() && words[1] == "run") {
      run_.program.assign(dashes + 1, words.end());
      argc = static_cast<int>(dashes - words.begin());
    }
    try {
      app_.parse(argc, argv);
      return status_;
    } catch (const CLI::ParseError& failure) {
      if (argc == 1) std::cerr << app_.help();
      if (app_.exit(failure) == 0) return 0;
      if (argc > 1 && words[1] == "run" && dashes == words.end())
        std::cerr << "Put -- before the program: cistern run [OPTIONS] -- PROGRAM [ARGS...]\n";
      return exit_bad_input;
    }
  }

private:
  template <class Action>
  CLI::App& command(const std::string& name, const std::string& description, Action action) {
    return *app_.add_subcommand(name, description)->callback([this, action] {
      status_ = action();
    });
  }

  static CLI::Validator one_of(std::vector<std::string> words) {
    return CLI::IsMember{std::move(words), CLI::ignore_case};
  }
  static void add_json(CLI::App& to, bool& json) { to.add_flag("--json", json, "Print JSON"); }

  static CLI::Option* add_device(CLI::App& to, std::string& device) {
    return to.add_option("--device", device, "auto, cpu, gpu:1, part of a name...")
        ->type_name("SPEC");
  }

  static void add_trace(CLI::App& to, trace_arguments& trace, const char* name = "TRACE") {
    to.add_option(name, trace.path,
                  "A trace from Cistern, RMM, PyTorch or Umpire, plain or gzipped")
        ->required();
    to.add_option("--kind", trace.kind, "Leave out blocks of other kinds")
        ->transform(one_of({"device", "pinned", "shared", "host"}));
    to.add_option("--device-id", trace.device, "Leave out the trace's other devices: 1, gpu:1")
        ->type_name("ID");
    to.add_option("--stream", trace.stream, "Leave out blocks allocated on other streams")
        ->type_name("ID");
  }

  void add_doctor() {
    auto& c = command("doctor", "Check that Cistern works on a device",
                      [this] { return doctor(device_, json_); });
    add_device(c, device_);
    add_json(c, json_);
  }

  void add_fit() {
    auto& c = command("fit", "Find the smallest budget under which a trace runs",
                      [this] { return fit(trace_, json_); });
    add_trace(c, trace_);
    add_json(c, json_);
  }

  void add_compare() {
    auto& c = command("compare", "Show what grew between two traces, by call site",
                      [this] { return compare(trace_, other_path_, json_); });
    add_trace(c, trace_, "A");
    c.add_option("B", other_path_, "The later trace")->required();
    add_json(c, json_);
  }

  void add_replay() {
    auto& c = command("replay", "Replay an allocation trace", [this] { return replay(replay_); });
    add_trace(c, replay_.trace);
    auto* device = add_device(c, replay_.device);
    auto* simulate = c.add_option("--simulate", replay_.simulate, "Use no device and no memory")
                         ->transform(one_of({"slabs", "virtual"}))
                         ->excludes(device);
    auto* allocator =
        c.add_option("--allocator", replay_.allocator, "Cistern's pool, or a peer")
            ->transform(one_of({"pool", "sycl", "sycl-async", "umf", "cuda-async", "rmm"}));
    c.add_flag("--compare", replay_.compare, "Tabulate every allocator available")
        ->excludes(allocator);
    c.add_option("--budget", replay_.budget,
                 "The most that the pool may reserve: 512MiB, 1.5GB, 80%")
        ->type_name("SIZE");
    c.add_option("--passes", replay_.passes, "Times through the trace")
        ->check(CLI::Range(1, 1'000'000))
        ->capture_default_str();
    c.add_option("--lag", replay_.lag, "Events by which the simulated device runs behind")
        ->check(CLI::Range(0, 1'000'000'000))
        ->needs(simulate);
    c.add_option("--profile", replay_.profile, "Whose rules the simulated driver enforces")
        ->transform(CLI::IsMember{std::vector<std::string>{"cuda", "level-zero", "hip"},
                                  [](const std::string& name) {
                                    return core::folded(name) == "level_zero" ? "level-zero"
                                                                              : core::folded(name);
                                  }})
        ->capture_default_str()
        ->needs(simulate);
    c.add_flag("--busy", replay_.busy, "Keep kernels running between the events")
        ->excludes(simulate);
    c.add_flag("--verify", replay_.verify, "Have kernels stamp and check every block")
        ->excludes(simulate);
    add_json(c, replay_.json);
  }

  void add_bench() {
    auto& c =
        command("bench", "Measure Cistern beside its peers", [this] { return bench(bench_); });
    add_device(c, bench_.device);
    c.add_option("--only", bench_.only, "Run just these sections")
        ->delimiter(',')
        ->transform(one_of(bench_sections()));
    c.add_flag("--quick", bench_.quick,
               "Small sizes and few repetitions: a check, not a measurement");
    add_json(c, bench_.json);
  }

  void add_report() {
    auto& c = command("report", "Write a trace as one HTML page",
                      [this] { return report(trace_, other_path_); });
    add_trace(c, trace_);
    c.add_option("-o,--output", other_path_, "The page to write")->type_name("FILE")->required();
  }

  void add_run() {
    auto& c =
        command("run", "Run an unmodified DPC++ program on the pool", [this] { return run(run_); });
    c.add_option("--record", run_.record, "Write a trace")->type_name("TRACE");
    c.add_flag("--check", run_.check, "Look for overruns, writes after free and leaks");
    c.add_flag("--no-pool", run_.no_pool, "Only observe");
    c.add_flag("--async-free", run_.async_free, "Let sycl::free return without waiting");
    c.add_option("--transfers", run_.transfers,
                 "Make large pageable copies and slow fills with Cistern; auto: except on a CPU")
        ->transform(one_of({"auto", "on", "off"}))
        ->capture_default_str();
    c.usage("cistern run [OPTIONS] -- PROGRAM [ARGS...]");
  }

  CLI::App app_{"The device, queue and memory layer for SYCL", "cistern"};
  int status_ = 0;
  bool json_ = false;
  std::string device_ = "auto";
  trace_arguments trace_;
  std::string other_path_;
  replay_arguments replay_;
  bench_arguments bench_;
  run_arguments run_;
};

}  // namespace

std::string version_text() {
  return fmt::format("{}.{}.{}", CISTERN_VERSION_MAJOR, CISTERN_VERSION_MINOR,
                     CISTERN_VERSION_PATCH);
}

}  // namespace cistern::cli

int main(int argc, char** argv) {
  using namespace cistern;
  const auto fail = [](const std::exception& failure, int status) {
    core::warn(failure.what());
    return status;
  };
  try {
    const int status = cli::command_line{}.execute(argc, argv);
    if (!std::cout.flush()) throw error{"cannot write to standard output"};
    return status;
  } catch (const invalid_argument& failure) {
    return fail(failure, cli::exit_bad_input);
  } catch (const device_not_found& failure) {
    return fail(failure, cli::exit_bad_input);
  } catch (const std::bad_alloc&) {
    return fail(error{"this process ran out of host memory"}, cli::exit_failed);
  } catch (const std::exception& failure) {
    return fail(failure, cli::exit_failed);
  }
}
