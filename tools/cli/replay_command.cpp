#include <cistern/error.hpp>
#include <nlohmann/json.hpp>

#include <iostream>

#include "base/size.hpp"
#include "base/text.hpp"
#include "cli/chosen_device.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "cli/terminal.hpp"
#include "replay/device_replay.hpp"
#include "trace/simulation.hpp"

namespace cistern::cli {
namespace {

using json = nlohmann::ordered_json;

struct outcome {
  std::string allocator;
  std::optional<core::replay_result> result{};
  std::string failure{};

  [[nodiscard]] bool reports_memory() const { return allocator != "sycl-async"; }
  [[nodiscard]] bool reports_calls() const { return !allocator.ends_with("-async"); }
};

core::replay_result run_one(const core::trace& t, const replay_arguments& a,
                            const std::string& allocator, unsigned passes, bool verify) {
  progress replaying;
  const std::string task = (verify ? "verifying " : "replaying on ") + allocator;
  const core::replay_options options{passes,
                                     [&](double fraction) { replaying.show(task, fraction); }};
  if (a.simulate.empty())
    return replay_on_device(
        t, {a.device, allocator, a.budget.value_or(""), std::nullopt, verify, a.busy, options});
  const bool is_virtual =
      allocator == "virtual" || (allocator == "pool" && a.simulate == "virtual");
  return core::simulate(t,
                        {is_virtual, a.budget ? core::parse_size(*a.budget) : core::unlimited,
                         a.lag, core::driver_profile::named(a.profile)},
                        options);
}

// A peer that fails gets a row that says so. Verification has a run of its own, outside the timing.
std::vector<outcome> run_all(const core::trace& t, const replay_arguments& a) {
  if (!a.compare) return {{a.allocator, run_one(t, a, a.allocator, a.passes, a.verify)}};
  if (a.verify) run_one(t, a, "pool", 1, true);
  std::vector<outcome> outcomes;
  for (const std::string& name : a.simulate.empty()
                                     ? available_allocators(a.device, a.busy)
                                     : std::vector<std::string>{"slabs", "virtual"}) {
    try {
      outcomes.push_back(
          {name, run_one(t, a, name, is_slow(name) ? std::min(a.passes, 2U) : a.passes, false)});
    } catch (const out_of_memory& failure) {
      if (name == "pool") throw;
      outcomes.push_back({name, std::nullopt, failure.what()});
    }
  }
  return outcomes;
}

json to_json(const outcome& o) {
  if (!o.result) return {{"allocator", o.allocator}, {"error", o.failure}};
  const core::replay_result& r = *o.result;
  const auto if_counted = [&](const auto& calls) {
    return o.reports_calls() ? json(calls) : nullptr;
  };
  return {{"allocator", o.allocator},
          {"events", r.events},
          {"peak_live_bytes", r.peak_live_bytes},
          {"peak_reserved_bytes", o.reports_memory() ? json(r.peak_reserved_bytes) : nullptr},
          {"whole_run_ns_per_op", r.whole_run_ns()},
          {"cold_ns_per_op", r.ns_per_event.front()},
          {"ns_per_op", r.warm_ns()},
          {"ns_per_op_by_pass", r.ns_per_event},
          {"upstream_calls_first_pass", if_counted(r.driver_calls.front())},
          {"upstream_calls_last_pass", if_counted(r.driver_calls.back())},
          {"upstream_calls_by_pass", if_counted(r.driver_calls)}};
}

json to_json(const core::trace& t, const replay_arguments& a,
             const std::vector<outcome>& outcomes) {
  json one{{"device_id", t.device},
           {"streams", t.streams},
           {"failed_allocations", t.failed_allocations},
           {"unmatched_frees", t.unmatched_frees},
           {"verified", a.verify}};
  if (!a.compare) one.update(to_json(outcomes.front()));
  for (std::size_t i = 0; a.compare && i < outcomes.size(); ++i)
    one["allocators"].push_back(to_json(outcomes[i]));
  return one;
}

std::vector<std::string> row_of(const outcome& o) {
  if (!o.result) return {title_of(o.allocator), "failed"};
  const core::replay_result& r = *o.result;
  std::vector row{title_of(o.allocator), format_number(r.whole_run_ns(), 1),
                  format_number(r.ns_per_event.front()), format_number(r.warm_ns(), 1)};
  if (o.reports_memory())
    row.insert(row.end(),
               {core::format_size(r.peak_reserved_bytes), format_number(r.footprint(), 2)});
  if (!o.reports_calls()) return row;
  constexpr std::size_t shown = 8;
  std::string& calls = row.emplace_back();
  for (std::size_t i = 0; i < std::min(shown, r.driver_calls.size()); ++i)
    calls += fmt::format("{}{}", i == 0 ? "" : ", ", r.driver_calls[i]);
  if (r.driver_calls.size() > shown) calls += fmt::format(" ... {}", r.driver_calls.back());
  return row;
}

void print_text(const core::trace& t, const replay_arguments& a,
                const std::vector<outcome>& outcomes) {
  std::vector<std::vector<std::string>> rows{{"allocator", "ns/event: whole run", "first pass",
                                              "warm", "peak reserved", "footprint",
                                              "driver calls by pass"}};
  for (const outcome& o : outcomes) rows.push_back(row_of(o));
  print_table(rows, "lrrrrrl");

  std::vector<std::string> remarks = remarks_on(t);
  for (const outcome& o : outcomes) {
    if (!o.result) remarks.push_back(title_of(o.allocator) + ": " + o.failure);
  }
  if (a.verify) {
    remarks.push_back(
        fmt::format("Verified: kernels stamped and checked every block, with no mismatch.{}",
                    a.compare ? "" : " The times include them."));
  }
  if (!remarks.empty()) std::cout << '\n';
  for (const std::string& remark : remarks) std::cout << remark << '\n';
}

void check_arguments(const replay_arguments& a) {
  if (a.allocator != "pool" && (a.budget || !a.simulate.empty()))
    throw invalid_argument{"--budget and --simulate apply only to --allocator pool"};
  if (a.budget && !a.simulate.empty() && a.budget->find('%') != std::string::npos)
    throw invalid_argument{
        "a simulated device has no size to take a share of; give --budget in bytes"};
  if (a.busy && a.verify && !a.compare)
    throw invalid_argument{"--verify keeps the device busy itself; give --busy or --verify"};
  if (a.budget) core::parse_budget(*a.budget, core::GiB);
}

}  // namespace

// The JSON has every device's results under "devices", and those of the largest at its top too.
int replay(const replay_arguments& a) {
  check_arguments(a);
  core::recording r = load_recording(a.trace);
  keep_budgeted_devices(r);
  const std::string device = a.simulate.empty() ? introduce_device(a.device) : "a simulated device";
  const auto largest = std::ranges::max_element(r.devices, {}, &core::trace::peak_live_bytes);

  json all{{"trace", a.trace.path}, {"device", device}, {"passes", a.passes}};
  json by_device;
  bool all_ran = true;
  for (const core::trace& t : r.devices) {
    const std::vector<outcome> outcomes = run_all(t, a);
    all_ran = all_ran &&
              std::ranges::any_of(outcomes, [](const outcome& o) { return o.result.has_value(); });
    by_device.push_back(to_json(t, a, outcomes));
    if (&t == &*largest) all.update(by_device.back());
    if (a.json) continue;
    std::cout << fmt::format("{}{}{}: {} events on {} queue{}, {} live at the peak\nOn {}{}\n\n",
                             by_device.size() > 1 ? "\n" : "", core::file_name(a.trace.path),
                             r.devices.size() > 1 ? ", device " + printable(t.device) : "",
                             format_number(static_cast<double>(t.events.size())), t.streams,
                             t.streams == 1 ? "" : "s", core::format_size(t.peak_live_bytes),
                             device, a.busy ? ", kept busy" : "");
    print_text(t, a, outcomes);
  }
  if (r.devices.size() > 1) all["devices"] = by_device;
  if (!r.remarks.empty()) all["remarks"] = r.remarks;
  if (a.json) print_json(all);
  for (std::size_t i = 0; !a.json && i < r.remarks.size(); ++i)
    std::cout << printable(r.remarks[i]) << '\n';
  return all_ran ? 0 : exit_failed;
}

}  // namespace cistern::cli
