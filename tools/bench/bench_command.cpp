#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <iostream>
#include <set>

#include "bench/bench.hpp"
#include "cli/chosen_device.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "cli/installation.hpp"
#include "cli/terminal.hpp"
#include "replay/device_replay.hpp"
#include "trace/builder.hpp"

namespace cistern::cli {
namespace {

struct section {
  const char* name;
  void (*measure)(bench_session&);
};

// "first" must find the process as it started.
constexpr auto sections = std::to_array<section>({{"first", bench_first},
                                                  {"runs", bench_runs},
                                                  {"busy", bench_busy},
                                                  {"budget", bench_budget},
                                                  {"events", bench_events},
                                                  {"step", bench_step},
                                                  {"paths", bench_paths},
                                                  {"interfaces", bench_interfaces},
                                                  {"queues", bench_queues},
                                                  {"threads", bench_threads},
                                                  {"million", bench_million},
                                                  {"footprint", bench_footprint},
                                                  {"sizes", bench_sizes},
                                                  {"small", bench_small},
                                                  {"bandwidth", bench_bandwidth},
                                                  {"overhead", bench_overhead},
                                                  {"background", bench_background},
                                                  {"files", bench_files},
                                                  {"strided", bench_strided},
                                                  {"fill", bench_fill},
                                                  {"batch", bench_batch},
                                                  {"sleep", bench_sleep},
                                                  {"hold", bench_hold},
                                                  {"graph", bench_graph}});

// Their device memory. Sizes are halved until the peak fits in a quarter of the device, since some
// peers need three times that.
void load_shipped_traces(bench_session& s) {
  std::set<std::filesystem::path> files{std::filesystem::directory_iterator{shipped_traces()}, {}};
  for (const std::filesystem::path& file : files) {
    if (file.extension() != ".gz") continue;
    core::trace t = std::move(load_recording({.path = file, .kind = "device"}).devices.front());
    auto& list = t.streams > 1 ? s.many_queue_traces : s.traces;
    const std::size_t divisor = std::bit_ceil(4 * t.peak_live_bytes / s.on.info.memory_bytes + 1);
    list.push_back({file.stem().stem(), s.quick ? core::excerpt_of(t, 2000, 64)
                                                : core::excerpt_of(t, t.events.size(), divisor)});
  }
}

bool meets_target(const figure& f) {
  return f.target->is_floor ? f.value >= f.target->value : f.value <= f.target->value;
}

void print_section(const char* name, const std::vector<figure>& figures) {
  std::vector<std::vector<std::string>> rows;
  for (const figure& f : figures) {
    const int decimals = std::abs(f.value) < 10 ? 3 : 1;
    auto& row =
        rows.emplace_back(std::vector{"  " + f.name, format_number(f.value, decimals), f.unit});
    if (!f.target) continue;
    row.push_back((f.target->is_floor ? "at least " : "at most ") +
                  format_number(f.target->value, 2));
    row.emplace_back(meets_target(f) ? "met" : "MISSED");
  }
  std::cout << '\n' << name << '\n';
  print_table(rows, "lrlll");
  std::cout.flush();
}

nlohmann::ordered_json to_json(const char* section, const figure& f) {
  nlohmann::ordered_json entry{
      {"section", section}, {"name", f.name}, {"value", f.value}, {"unit", f.unit}};
  if (f.target)
    entry.update(
        {{f.target->is_floor ? "at_least" : "at_most", f.target->value}, {"met", meets_target(f)}});
  return entry;
}

// The sections of these names, in their usual order; all if there are no names.
std::vector<section> sections_named(std::vector<std::string> names) {
  for (std::string& name : names) {
    name = core::folded(name);
    if (std::ranges::find(sections, name, &section::name) != sections.end()) continue;
    std::string known;
    for (const section& s : sections) known += fmt::format(" {}", s.name);
    throw invalid_argument{
        fmt::format("--only: there is no section {}. There are:{}", printable(name), known)};
  }
  std::vector<section> chosen;
  std::ranges::copy_if(sections, std::back_inserter(chosen), [&](const section& s) {
    return names.empty() || std::ranges::find(names, s.name) != names.end();
  });
  return chosen;
}

}  // namespace

int bench(const bench_arguments& arguments) {
  const std::vector<section> chosen = sections_named(arguments.only);
  const std::string name_of_device = introduce_device(arguments.device);
  bench_session session{
      arguments.device, engine::process::get().open(arguments.device), arguments.quick, {}, {}, {}};
  load_shipped_traces(session);
  nlohmann::ordered_json all{{"device", name_of_device}, {"figures", nlohmann::json::array()}};
  if (!arguments.json) std::cout << "On " << name_of_device << '\n';

  for (const auto& [name, measure] : chosen) {
    session.figures.clear();
    measure(session);
    for (const kind memory : {kind::device, kind::pinned}) session.on.memory.trim(memory, 0);
    for (const figure& f : session.figures) all["figures"].push_back(to_json(name, f));
    if (!arguments.json) print_section(name, session.figures);
  }
  if (arguments.json) print_json(all);
  return 0;
}

}  // namespace cistern::cli
