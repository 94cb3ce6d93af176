#include "cli/ranks.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/text.hpp"
#include "cli/files.hpp"
#include "trace/fit.hpp"

namespace cistern::cli {

std::vector<rank> load_ranks(const job_arguments& job, bool details) {
  std::vector<std::string> paths = job.paths;
  std::ranges::sort(paths, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  paths.erase(std::ranges::unique(paths).begin(), paths.end());

  std::string shared = paths.front();
  for (const std::string& path : paths)
    shared.erase(std::ranges::mismatch(shared, path).in1, shared.end());
  const std::size_t folder = shared.rfind('/') + 1;

  std::vector<rank> ranks;
  for (const std::string& path : paths) {
    trace_arguments from = job.filters;
    from.path = path;
    ranks.push_back({from, path.substr(folder), load_recording(from, details)});
  }
  return ranks;
}

balance::balance(const std::vector<rank>& ranks) : peaks(ranks.size()) {
  std::vector<std::size_t> of_any_kind(ranks.size());
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    for (const core::trace& t : ranks[i].recording.devices) {
      const std::optional<core::trace> granted = core::with_failures_granted(t);
      peaks[i] = std::max(peaks[i], (granted ? *granted : t).peak_budgeted_bytes);
      of_any_kind[i] = std::max(of_any_kind[i], t.peak_live_bytes);
    }
  }
  if (std::ranges::max(peaks) == 0) {
    counted = "host memory";
    peaks = of_any_kind;
  }
  const auto highest = std::ranges::max_element(peaks);
  worst = &ranks[static_cast<std::size_t>(highest - peaks.begin())];
  most = *highest;
  least = std::ranges::min(peaks);
  mean = std::reduce(peaks.begin(), peaks.end()) / peaks.size();
}

double balance::imbalance() const {
  return mean != 0 ? static_cast<double>(most) / static_cast<double>(mean) : 1;
}

std::string balance::sentence() const {
  return fmt::format(
      "The worst rank of {} is {}, with {} of {} at its peak.\nThe mean is {} and the least {}, so "
      "the "
      "imbalance (worst over mean) is {:.2f}.",
      peaks.size(), printable(worst->name), core::format_size(most), counted,
      core::format_size(mean), core::format_size(least), imbalance());
}

nlohmann::ordered_json balance::json() const {
  return {{"count", peaks.size()},   {"worst", worst->from.path}, {"worst_peak_bytes", most},
          {"mean_peak_bytes", mean}, {"least_peak_bytes", least}, {"imbalance", imbalance()}};
}

}  // namespace cistern::cli
