#include <cistern/error.hpp>
#include <nlohmann/json.hpp>

#include <iostream>

#include "base/size.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/device_replay.hpp"
#include "cli/files.hpp"
#include "cli/terminal.hpp"
#include "trace/simulation.hpp"

namespace cistern::cli {
namespace {

struct outcome {
  std::string allocator;
  std::optional<core::replay_result> result{};
  std::string failure{};

  [[nodiscard]] bool reports_memory() const { return allocator != "sycl-async"; }
};

core::replay_result run_one(const core::trace& t, const replay_arguments& a,
                            const std::string& allocator, unsigned passes, bool verify) {
  progress replaying;
  const std::string task = (verify ? "verifying " : "replaying on ") + allocator;
  const core::replay_options options{passes,
                                     [&](double fraction) { replaying.show(task, fraction); }};
  if (a.simulate.empty()) {
    return replay_on_device(
        t, {a.device, allocator, a.budget.value_or(""), std::nullopt, verify, options});
  }
  const bool is_virtual =
      allocator == "virtual" || (allocator == "pool" && a.simulate == "virtual");
  return core::simulate(
      t, {is_virtual, a.budget ? core::parse_size(*a.budget) : core::unlimited, a.lag}, options);
}

// A peer that fails gets a row that says so. Verification has a run of its own, outside the timing.
std::vector<outcome> compare(const core::trace& t, const replay_arguments& a) {
  if (a.verify) run_one(t, a, "pool", 1, true);
  std::vector<outcome> outcomes;
  for (const std::string& name : a.simulate.empty()
                                     ? available_allocators(a.device)
                                     : std::vector<std::string>{"slabs", "virtual"}) {
    const bool is_slow = name.starts_with("sycl");
    try {
      outcomes.push_back(
          {name, run_one(t, a, name, is_slow ? std::min(a.passes, 2U) : a.passes, false)});
    } catch (const out_of_memory& failure) {
      if (name == "pool") throw;
      outcomes.push_back({name, std::nullopt, failure.what()});
    }
  }
  return outcomes;
}

nlohmann::ordered_json to_json(const outcome& o) {
  if (!o.result) return {{"allocator", o.allocator}, {"error", o.failure}};
  const core::replay_result& r = *o.result;
  const auto if_reported = [&](auto value) {
    return o.reports_memory() ? nlohmann::ordered_json(value) : nullptr;
  };
  return {{"allocator", o.allocator},
          {"events", r.events},
          {"peak_live_bytes", r.peak_live_bytes},
          {"peak_reserved_bytes", if_reported(r.peak_reserved_bytes)},
          {"cold_ns_per_op", r.cold_ns_per_op},
          {"ns_per_op", r.ns_per_op},
          {"upstream_calls_first_pass", if_reported(r.upstream_calls_first_pass)},
          {"upstream_calls_last_pass", if_reported(r.upstream_calls_last_pass)}};
}

void print_json(const core::trace& t, const replay_arguments& a, const std::string& device,
                const std::vector<outcome>& outcomes) {
  nlohmann::ordered_json all{{"trace", a.trace},
                             {"device", device},
                             {"passes", a.passes},
                             {"streams", t.streams},
                             {"failed_allocations", t.failed_allocations},
                             {"unmatched_frees", t.unmatched_frees},
                             {"verified", a.verify}};
  if (a.compare) {
    for (const outcome& o : outcomes) all["allocators"].push_back(to_json(o));
  } else {
    all.update(to_json(outcomes.front()));
  }
  std::cout << all.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
  if (t.interrupted_line != 0) core::warn(remarks_on(t).back());
}

std::string title_of(const std::string& allocator) {
  if (allocator == "sycl") return "sycl::malloc_device";
  if (allocator == "sycl-async") return "DPC++ async_malloc";
  if (allocator == "umf") return "UMF disjoint pool";
  return allocator == "pool" ? "Cistern" : "Cistern, " + allocator;
}

void print_text(const core::trace& t, const replay_arguments& a, const std::string& device,
                const std::vector<outcome>& outcomes) {
  std::cout << core::file_name(a.trace) << ": "
            << format_number(static_cast<double>(t.events.size())) << " events on " << t.streams
            << (t.streams == 1 ? " stream, " : " streams, ") << core::format_size(t.peak_live_bytes)
            << " live at the peak\nOn " << device << "\n\n";

  std::vector<std::vector<std::string>> rows{{"allocator", "ns/event", "first pass",
                                              "peak reserved", "footprint",
                                              "driver calls, last pass"}};
  for (const outcome& o : outcomes) {
    auto& row = rows.emplace_back(std::vector{title_of(o.allocator)});
    if (!o.result) {
      row.emplace_back("failed");
      continue;
    }
    row.insert(row.end(),
               {format_number(o.result->ns_per_op, 1), format_number(o.result->cold_ns_per_op)});
    if (o.reports_memory()) {
      row.insert(row.end(),
                 {core::format_size(o.result->peak_reserved_bytes),
                  format_number(o.result->footprint(), 2),
                  format_number(static_cast<double>(o.result->upstream_calls_last_pass))});
    }
  }
  print_table(rows, "lrrrrr");

  std::vector<std::string> remarks = remarks_on(t);
  for (const outcome& o : outcomes) {
    if (!o.result) remarks.push_back(title_of(o.allocator) + ": " + o.failure);
  }
  if (a.verify) {
    remarks.push_back(
        core::concat("Verified: kernels stamped and checked every block, with no mismatch.",
                     a.compare ? "" : " The times include them."));
  }
  if (!remarks.empty()) std::cout << '\n';
  for (const std::string& remark : remarks) std::cout << remark << '\n';
}

void check_arguments(const replay_arguments& a) {
  if (a.allocator != "pool" && (a.budget || !a.simulate.empty())) {
    throw invalid_argument{"--budget and --simulate apply only to --allocator pool"};
  }
  if (a.budget && !a.simulate.empty() && a.budget->find('%') != std::string::npos) {
    throw invalid_argument{
        "a simulated device has no size to take a share of; give --budget in bytes"};
  }
  if (a.budget) core::parse_budget(*a.budget, core::GiB);
}

}  // namespace

int replay(const replay_arguments& arguments) {
  check_arguments(arguments);
  const core::trace t = load_trace(arguments.trace, arguments.kind);
  const std::string device =
      arguments.simulate.empty() ? device_name(arguments.device) : "a simulated device";
  const std::vector<outcome> outcomes =
      arguments.compare ? compare(t, arguments)
                        : std::vector<outcome>{
                              {arguments.allocator, run_one(t, arguments, arguments.allocator,
                                                            arguments.passes, arguments.verify)}};
  (arguments.json ? print_json : print_text)(t, arguments, device, outcomes);
  return std::ranges::any_of(outcomes, [](const outcome& o) { return o.result.has_value(); })
             ? 0
             : exit_failed;
}

}  // namespace cistern::cli
