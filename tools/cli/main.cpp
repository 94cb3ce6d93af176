// `cistern-tools`: every command but `run`. The launcher starts it.

#include <CLI/CLI.hpp>

#include <iostream>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "launcher/run_command.hpp"

namespace cistern::cli {
namespace {

constexpr const char* trace_help = "A trace from Cistern, RMM, PyTorch or Umpire, plain or gzipped";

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
    // Only for the help: the launcher runs it.
    app_.add_subcommand("run", run_description)->footer("For its options: cistern run --help");
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      return status_;
    } catch (const CLI::ParseError& failure) {
      if (argc == 1) std::cerr << app_.help();
      return app_.exit(failure) == 0 ? 0 : exit_bad_input;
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

  void add_job(CLI::App& to) {
    to.add_option("TRACE", job_.paths, std::string{trace_help} + "; or one for each rank")
        ->required();
    add_filters(to, job_.filters);
  }

  static void add_filters(CLI::App& to, trace_arguments& trace) {
    to.add_option("--kind", trace.kind, "Leave out blocks of other kinds")
        ->transform(one_of({"device", "pinned", "shared", "host"}));
    to.add_option("--device-id", trace.device, "Leave out the trace's other devices: 1, gpu:1")
        ->type_name("ID");
    to.add_option("--queue,--stream", trace.stream, "Leave out blocks allocated on other queues")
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
                      [this] { return fit(job_, json_); });
    add_job(c);
    add_json(c, json_);
  }

  void add_compare() {
    auto& c = command("compare", "Show what grew between two traces, by call site",
                      [this] { return compare(job_, later_paths_, json_); });
    add_job(c);
    c.footer("Two traces: cistern compare A B\nTwo jobs: cistern compare A... --to B...");
    c.add_option("--to", later_paths_, "The later job's traces, one for each rank")
        ->type_name("TRACE");
    add_json(c, json_);
  }

  void add_replay() {
    auto& c = command("replay", "Replay an allocation trace", [this] { return replay(replay_); });
    c.add_option("TRACE", replay_.trace.path, trace_help)->required();
    add_filters(c, replay_.trace);
    auto* device = add_device(c, replay_.device);
    auto* simulate = c.add_option("--simulate", replay_.simulate, "Use no device and no memory")
                         ->transform(one_of({"slabs", "virtual"}))
                         ->excludes(device);
    auto* allocator =
        c.add_option("--allocator", replay_.allocator, "Cistern's pool, or a peer")
            ->transform(one_of({"pool", "sycl", "sycl-async", "umf", "cuda", "cuda-async", "rmm"}));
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
        ->type_name("SECTION");
    c.add_flag("--quick", bench_.quick,
               "Small sizes and few repetitions: a check, not a measurement");
    add_json(c, bench_.json);
  }

  void add_report() {
    auto& c = command("report", "Write a trace as one HTML page",
                      [this] { return report(job_, output_); });
    add_job(c);
    c.add_option("-o,--output", output_, "The page to write")->type_name("FILE")->required();
  }

  CLI::App app_{"The device, queue and memory layer for SYCL", "cistern"};
  int status_ = 0;
  bool json_ = false;
  std::string device_ = "auto";
  job_arguments job_;
  std::vector<std::string> later_paths_;
  std::string output_;
  replay_arguments replay_;
  bench_arguments bench_;
};

}  // namespace

}  // namespace cistern::cli

int main(int argc, char** argv) {
  using namespace cistern::cli;
  return exit_status_of([&] { return command_line{}.execute(argc, argv); });
}
