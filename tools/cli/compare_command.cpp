#include <cistern/error.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>

#include "base/size.hpp"
#include "base/text.hpp"
#include "cli/budgets.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "cli/terminal.hpp"
#include "trace/scope_figures.hpp"

namespace cistern::cli {
namespace {

struct site_figures {
  std::size_t at_peak = 0;    // live when its device was at its peak
  std::size_t most_live = 0;  // at any time
  std::size_t allocations = 0;
};

struct comparison {
  core::trace_site site;
  std::array<site_figures, 2> runs{};

  [[nodiscard]] std::int64_t growth(std::size_t site_figures::* of) const {
    return static_cast<std::int64_t>(runs[1].*of - runs[0].*of);
  }
};

// Call stacks are left out of a site's identity, so that a change further up does not hide it.
void add_run(const core::trace& t, std::size_t run, std::map<core::trace_site, comparison>& all) {
  struct tally {
    std::size_t live = 0;
    site_figures figures;
  };
  std::map<core::trace_site, tally> tallies;
  std::vector<tally*> by_site;
  by_site.reserve(t.sites.size());
  for (const core::trace_site& s : t.sites)
    by_site.push_back(&tallies[{s.memory, s.label, s.place}]);

  std::vector<tally*> by_slot(t.slots);
  auto detail = t.details.begin();
  for (std::size_t i = 0; i < t.events.size(); ++i) {
    const core::trace_event& e = t.events[i];
    if (e.is_free) {
      by_slot[e.slot]->live -= e.bytes;
      continue;
    }
    auto& [live, figures] = *(by_slot[e.slot] = by_site[detail++->site]);
    figures.most_live = std::max(figures.most_live, live += e.bytes);
    ++figures.allocations;
    if (i + 1 != t.peak.events) continue;
    for (auto& [site, other] : tallies) other.figures.at_peak = other.live;
  }
  for (const auto& [site, mine] : tallies) {
    site_figures& sum = all.try_emplace(site, comparison{site}).first->second.runs.at(run);
    sum = {sum.at_peak + mine.figures.at_peak, sum.most_live + mine.figures.most_live,
           sum.allocations + mine.figures.allocations};
  }
}

std::string signed_size(std::int64_t change) {
  if (change == 0) return "0";
  return (change > 0 ? '+' : '-') + core::format_size(static_cast<std::size_t>(std::abs(change)));
}

void print_sites(const std::vector<comparison>& sites) {
  std::vector<std::vector<std::string>> rows{{"change at the peak", "A", "B", "change in most live",
                                              "allocations", "kind", "label", "place"}};
  for (const comparison& c : sites) {
    const auto& [a, b] = c.runs;
    if (a.at_peak == b.at_peak && a.most_live == b.most_live && a.allocations == b.allocations)
      continue;
    rows.push_back({signed_size(c.growth(&site_figures::at_peak)), core::format_size(a.at_peak),
                    core::format_size(b.at_peak), signed_size(c.growth(&site_figures::most_live)),
                    fmt::format("{} to {}", a.allocations, b.allocations),
                    std::string{to_string(c.site.memory)},
                    c.site.label.empty() ? "(no label)" : printable(c.site.label),
                    printable(c.site.place)});
  }
  std::cout << '\n';
  if (rows.size() > 1) print_table(rows, "rrrrrlll");
  std::cout << fmt::format("Call sites that did not change: {}.\n", sites.size() + 1 - rows.size());
}

// The peak is the highest of any device and rank, and the rest are sums.
struct scope_sum : core::scope_totals, core::scope_figures {};
using scope_comparison = std::map<std::string, std::array<scope_sum, 2>>;

void add_scopes(const core::recording& r, std::size_t run, scope_comparison& all) {
  for (const auto& [name, totals] : r.scopes) {
    scope_sum& sum = all[name].at(run);
    sum.times += totals.times;
    sum.bytes_copied += totals.bytes_copied;
  }
  for (const core::trace& t : r.devices) {
    for (const auto& [name, figures] : core::figures_by_scope(t)) {
      scope_sum& sum = all[name].at(run);
      sum.peak_live_bytes = std::max(sum.peak_live_bytes, figures.peak_live_bytes);
      sum.allocations += figures.allocations;
    }
  }
}

void print_scopes(const scope_comparison& scopes) {
  if (scopes.empty()) return;
  std::vector<std::vector<std::string>> rows{
      {"change in its peak", "A", "B", "allocations", "copied", "times", "scope"}};
  for (const auto& [name, runs] : scopes) {
    const auto& [a, b] = runs;
    rows.push_back({signed_size(static_cast<std::int64_t>(b.peak_live_bytes - a.peak_live_bytes)),
                    core::format_size(a.peak_live_bytes), core::format_size(b.peak_live_bytes),
                    fmt::format("{} to {}", a.allocations, b.allocations),
                    core::format_size(a.bytes_copied) + " to " + core::format_size(b.bytes_copied),
                    fmt::format("{} to {}", a.times, b.times), printable(name)});
  }
  std::cout << '\n';
  print_table(rows, "rrrrrrl");
}

nlohmann::ordered_json scopes_json(const scope_comparison& scopes) {
  auto all = nlohmann::ordered_json::array();
  for (const auto& [name, runs] : scopes) {
    const auto& [a, b] = runs;
    all.push_back({{"name", name},
                   {"times", {a.times, b.times}},
                   {"peak_live_bytes", {a.peak_live_bytes, b.peak_live_bytes}},
                   {"allocations", {a.allocations, b.allocations}},
                   {"bytes_copied", {a.bytes_copied, b.bytes_copied}}});
  }
  return all;
}

// Ranks are paired in the order of their names.
void print_ranks(const std::array<std::vector<rank>, 2>& jobs,
                 const std::array<balance, 2>& among) {
  std::vector<std::vector<std::string>> rows{{"A", "peak", "B", "peak", "change"}};
  for (std::size_t i = 0; i < std::max(jobs[0].size(), jobs[1].size()); ++i) {
    auto& row = rows.emplace_back();
    for (const std::size_t run : {0U, 1U}) {
      const bool exists = i < jobs[run].size();
      row.push_back(exists ? printable(jobs[run][i].name) : "");
      row.push_back(exists ? core::format_size(among[run].peaks[i]) : "");
    }
    if (i < std::min(jobs[0].size(), jobs[1].size()))
      row.push_back(signed_size(static_cast<std::int64_t>(among[1].peaks[i] - among[0].peaks[i])));
  }
  print_table(rows, "lrlrr");
}

budgets budgets_of(const std::vector<rank>& job) {
  std::vector<budgets> of_each;
  for (const rank& r : job) {
    for (const core::trace& t : r.recording.devices) of_each.push_back(budgets_with_failures(t));
  }
  return enough_for_all(job, of_each);
}

// Prints how two jobs differ as wholes, or adds it to `json`.
void compare_jobs(const std::array<std::vector<rank>, 2>& jobs, nlohmann::ordered_json* json) {
  const std::array among{balance{jobs[0]}, balance{jobs[1]}};
  if (json == nullptr) print_ranks(jobs, among);
  for (const std::size_t run : {0U, 1U}) {
    const budgets for_all = budgets_of(jobs[run]);
    if (json != nullptr) {
      (*json)["ranks"].push_back(among[run].json());
      (*json)["for_all"].push_back(budgets_json(for_all));
    } else {
      std::cout << fmt::format(
          "\n{}: {}\nOne budget for all is {} on slabs, or {} on virtual backing.\n", "AB"[run],
          among[run].sentence(), budget_text(for_all[0]), budget_text(for_all[1]));
    }
  }
}

}  // namespace

int compare(job_arguments earlier, std::vector<std::string> later, bool json) {
  if (later.empty()) {
    if (earlier.paths.size() != 2) {
      throw invalid_argument{fmt::format(
          "compare takes two traces, and was given {}; for two jobs, write A... --to B...",
          earlier.paths.size())};
    }
    later = {earlier.paths.back()};
    earlier.paths.pop_back();
  }
  const std::array jobs{load_ranks(earlier, true),
                        load_ranks({std::move(later), earlier.filters}, true)};
  const bool has_ranks = jobs[0].size() > 1 || jobs[1].size() > 1;

  std::map<core::trace_site, comparison> by_site;
  std::map<std::string, std::array<std::size_t, 2>> peaks;  // the highest of any rank
  scope_comparison scopes;
  for (const std::size_t run : {0U, 1U}) {
    for (const rank& r : jobs[run]) {
      add_scopes(r.recording, run, scopes);
      for (const core::trace& t : r.recording.devices) {
        add_run(t, run, by_site);
        std::size_t& peak = peaks[t.device].at(run);
        peak =
            std::max(peak, t.peak_budgeted_bytes != 0 ? t.peak_budgeted_bytes : t.peak_live_bytes);
      }
    }
  }
  std::vector<comparison> sites;
  sites.reserve(by_site.size());
  for (auto& [site, c] : by_site) sites.push_back(std::move(c));
  std::ranges::stable_sort(sites, std::greater{}, [](const comparison& c) {
    return std::pair{c.growth(&site_figures::at_peak), c.growth(&site_figures::most_live)};
  });

  if (!json && has_ranks) {
    compare_jobs(jobs, nullptr);
    print_scopes(scopes);
    std::cout << "\nEach call site is summed over the ranks.\n";
    print_sites(sites);
    return 0;
  }
  if (!json) {
    for (const auto& [device, peak] : peaks) {
      std::cout << fmt::format("Peak live on device {}: {} in A, {} in B ({})\n", printable(device),
                               core::format_size(peak[0]), core::format_size(peak[1]),
                               signed_size(static_cast<std::int64_t>(peak[1] - peak[0])));
    }
    print_scopes(scopes);
    print_sites(sites);
    return 0;
  }
  nlohmann::ordered_json all{{"devices", nlohmann::json::array()},
                             {"scopes", scopes_json(scopes)},
                             {"sites", nlohmann::json::array()}};
  for (const auto& [device, peak] : peaks)
    all["devices"].push_back({{"device", device}, {"peak_live_bytes", peak}});
  for (const auto& [site, runs] : sites) {
    all["sites"].push_back({{"label", site.label},
                            {"place", site.place},
                            {"kind", to_string(site.memory)},
                            {"bytes_at_peak", {runs[0].at_peak, runs[1].at_peak}},
                            {"most_live_bytes", {runs[0].most_live, runs[1].most_live}},
                            {"allocations", {runs[0].allocations, runs[1].allocations}}});
  }
  if (has_ranks) compare_jobs(jobs, &all);
  print_json(all);
  return 0;
}

}  // namespace cistern::cli
