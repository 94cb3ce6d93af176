#include <nlohmann/json.hpp>

#include <iostream>
#include <map>

#include "base/text.hpp"
#include "cli/budgets.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "cli/terminal.hpp"
#include "trace/fit.hpp"

namespace cistern::cli {
namespace {

// The same findings as a table and as JSON.
struct fit_findings {
  std::vector<std::vector<std::string>> rows{
      {"device", "peak live", "budget, slabs", "budget, virtual"}};
  nlohmann::ordered_json devices = nlohmann::ordered_json::array();
  std::vector<budgets> of_each;

  nlohmann::ordered_json add_row(std::string title, const core::trace& t, const budgets& b) {
    rows.push_back({std::move(title), core::format_size(t.peak_budgeted_bytes), budget_text(b[0]),
                    budget_text(b[1])});
    nlohmann::ordered_json entry{{"peak_live_bytes", t.peak_budgeted_bytes}};
    entry.update(budgets_json(b));
    return entry;
  }

  void add_device(const std::string& path, const core::trace& t, std::string title) {
    auto& entry =
        devices.emplace_back(nlohmann::ordered_json{{"trace", path}, {"device", t.device}});
    budgets& needed = of_each.emplace_back(smallest_budgets(t));
    entry.update(add_row(std::move(title), t, needed));
    if (const auto granted = core::with_failures_granted(t); granted && t.peak_wanted_bytes != 0) {
      needed = smallest_budgets(*granted, &t);
      entry["with_failed_requests"] = add_row("  with the requests that failed", *granted, needed);
    }
  }
};

// A remark that holds for every rank is made once.
std::vector<std::string> remarks_of(const std::vector<rank>& ranks) {
  std::map<std::string, std::size_t> times_made;
  for (const rank& r : ranks) {
    for (const std::string& remark : r.recording.remarks) ++times_made[remark];
  }
  std::vector<std::string> remarks;
  for (const rank& r : ranks) {
    for (const std::string& remark : r.recording.remarks) {
      if (times_made[remark] < ranks.size()) {
        remarks.push_back(fmt::format("{}: {}", r.name, remark));
      } else if (&r == &ranks.front()) {
        remarks.push_back(remark);
      }
    }
  }
  return remarks;
}

void print_commands(const char* purpose, const std::vector<std::string>& commands) {
  if (!commands.empty()) std::cout << '\n' << purpose << '\n';
  for (const std::string& command : commands) std::cout << "  " << command << '\n';
}

}  // namespace

int fit(const job_arguments& job, bool json) {
  std::vector<rank> ranks = load_ranks(job);
  fit_findings found;
  for (auto& [from, name, r] : ranks) {
    keep_budgeted_devices(r);
    for (const core::trace& t : r.devices) {
      found.add_device(from.path, t,
                       printable(t.device) + (ranks.size() > 1 ? " in " + printable(name) : ""));
      for (const std::string& remark : remarks_on(t))
        r.remarks.push_back(r.devices.size() > 1 ? fmt::format("{}: {}", t.device, remark)
                                                 : remark);
    }
  }
  const budgets for_all = enough_for_all(ranks, found.of_each);
  const balance among{ranks};

  if (json) {
    nlohmann::ordered_json all{{"devices", found.devices}, {"for_all", budgets_json(for_all)}};
    if (ranks.size() > 1) all["ranks"] = among.json();
    all["remarks"] = remarks_of(ranks);
    print_json(all);
    return 0;
  }
  if (found.of_each.size() > 1)
    found.rows.push_back(
        {"one budget for all", "", budget_text(for_all[0]), budget_text(for_all[1])});
  print_table(found.rows, "lrrr");
  std::cout << "\nA budget counts one process's device and shared memory on one device.\n";
  if (ranks.size() > 1) std::cout << among.sentence() << '\n';
  for (const std::string& remark : remarks_of(ranks)) std::cout << printable(remark) << '\n';
  print_commands("To run your program under it, choose a backing:",
                 setting_commands(job.filters, for_all));
  print_commands("To replay under it:", replay_commands(among.worst->from, for_all));
  return 0;
}

}  // namespace cistern::cli
