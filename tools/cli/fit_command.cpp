#include <nlohmann/json.hpp>

#include <iostream>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "cli/terminal.hpp"
#include "trace/fit.hpp"

namespace cistern::cli {
namespace {

// Adds a row to the table, and returns the same as JSON.
nlohmann::ordered_json find_budgets(const core::trace& t, const core::trace* also,
                                    std::string title,
                                    std::vector<std::vector<std::string>>& rows) {
  nlohmann::ordered_json entry{{"peak_live_bytes", t.peak_budgeted_bytes}};
  rows.push_back({std::move(title), core::format_size(t.peak_budgeted_bytes)});
  for (const bool is_virtual : {false, true}) {
    const auto budget = core::smallest_budget(t, {.virtual_backing = is_virtual}, also).budget;
    entry[is_virtual ? "virtual_bytes" : "slabs_bytes"] =
        budget ? nlohmann::ordered_json(*budget) : nullptr;
    rows.back().push_back(budget ? core::format_size(*budget) : "none");
  }
  return entry;
}

}  // namespace

int fit(const trace_arguments& from, bool json) {
  core::recording r = load_recording(from);
  keep_budgeted_devices(r);
  std::vector<std::vector<std::string>> rows{
      {"device", "peak live", "budget, slabs", "budget, virtual"}};
  auto devices = nlohmann::ordered_json::array();
  for (const core::trace& t : r.devices) {
    auto& entry = devices.emplace_back(nlohmann::ordered_json{{"device", t.device}});
    entry.update(find_budgets(t, nullptr, printable(t.device), rows));
    if (const auto granted = core::with_failures_granted(t))
      entry["with_failed_requests"] =
          find_budgets(*granted, &t, "  with the requests that failed", rows);
    for (const std::string& remark : remarks_on(t))
      r.remarks.push_back(r.devices.size() > 1 ? fmt::format("{}: {}", t.device, remark) : remark);
  }
  if (json) {
    print_json({{"devices", devices}, {"remarks", r.remarks}});
    return 0;
  }
  print_table(rows, "lrrr");
  std::cout
      << "\nA budget counts device and shared memory. Give it as --budget or CISTERN_BUDGET.\n";
  for (const std::string& remark : r.remarks) std::cout << printable(remark) << '\n';
  return 0;
}

}  // namespace cistern::cli
