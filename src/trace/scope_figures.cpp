#include "trace/scope_figures.hpp"

#include <algorithm>

namespace cistern::core {

std::map<std::string, scope_figures> figures_by_scope(const trace& t) {
  std::map<std::string, scope_figures> all;
  if (t.scopes.empty()) return all;

  std::vector<std::size_t> live{0};  // after so many events
  live.reserve(t.events.size() + 1);
  for (const trace_event& e : t.events) {
    const std::size_t bytes = t.peak_budgeted_bytes == 0 || is_budgeted(e.memory) ? e.bytes : 0;
    live.push_back(e.is_free ? live.back() - bytes : live.back() + bytes);
  }
  for (const auto& [name, spans] : t.scopes) {
    scope_figures& figures = all[name];
    for (const auto& [first, end] : spans) {
      figures.peak_live_bytes = std::max(figures.peak_live_bytes, live[first]);
      for (std::size_t i = first; i < end; ++i) {
        figures.peak_live_bytes = std::max(figures.peak_live_bytes, live[i + 1]);
        figures.allocations += t.events[i].is_free ? 0U : 1U;
      }
    }
  }
  return all;
}

}  // namespace cistern::core
