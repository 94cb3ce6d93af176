// Gathers what the page shows. The page itself is page.html, page.css and the scripts beside them.
#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "cli/files.hpp"
#include "report/page.hpp"
#include "trace/fit.hpp"

namespace cistern::cli {
namespace {

using core::address;
using core::trace;

// Time is the event's number.
struct block_life {
  std::size_t born;
  std::size_t died;  // the number of events, if never
  std::size_t bytes;
  address start;
  std::uint32_t site;
  std::uint16_t stream;
};

// Whole numbers as text, five bits to a character, lowest first: millions of them as JSON would be
// several times the size. A digit or a capital ends a number, and a character from '^' up does not.
class number_column {
public:
  void add(std::uint64_t value) {
    for (; value >= 32; value /= 32) text += static_cast<char>('^' + value % 32);
    text += "0123456789ABCDEFGHIJKLMNOPQRSTUV"[value];
  }
  void add_signed(std::int64_t value) {
    add(static_cast<std::uint64_t>(value < 0 ? -2 * value - 1 : 2 * value));
  }

  std::string text;
};

// Replays the trace once, to learn what Cistern would reserve, and where blocks without an address
// would lie. A trace that no device could hold has neither.
std::vector<block_life> follow(const trace& t, nlohmann::json& reserved) {
  std::vector<block_life> blocks;
  blocks.reserve(t.details.size());
  std::optional<core::simulation> device{std::in_place, t.streams, core::simulation_options{}};
  if (t.peak_live_bytes > core::driver_profile{}.capacity / 8) device.reset();
  std::vector<std::pair<std::size_t, void*>> live(t.slots);
  std::size_t last_reserved = 0;
  for (std::size_t time = 0; time < t.events.size(); ++time) {
    const core::trace_event& e = t.events[time];
    auto& [index, pointer] = live[e.slot];
    if (e.is_free) {
      blocks[index].died = time;
      if (device) device->deallocate(e, pointer);
      continue;
    }
    index = blocks.size();
    if (device) pointer = device->allocate(e);
    const auto [start, site] = t.details[index];
    blocks.push_back({time, t.events.size(), e.bytes,
                      start != 0 ? start : core::address_of(pointer), site, e.stream});
    if (device && device->reserved_bytes() != last_reserved)
      reserved.push_back({time, last_reserved = device->reserved_bytes()});
  }
  return blocks;
}

// Closes up the address space that no block ever touches, and returns the length that is left.
std::size_t close_gaps(std::vector<block_life>& blocks) {
  std::vector<std::pair<address, std::size_t>> order;
  order.reserve(blocks.size());
  for (const block_life& b : blocks) order.emplace_back(b.start, order.size());
  std::ranges::sort(order);
  address covered = 0;
  std::size_t skipped = 0;
  for (const auto& [start, i] : order) {
    skipped += core::saturating_sub(start, covered);
    covered = std::max(covered, start + std::min(blocks[i].bytes, core::unlimited - start));
    blocks[i].start -= skipped;
  }
  return covered - skipped;
}

// Each is given from the block before, or by its place in a list, so that most are small.
nlohmann::json columns_of(const std::vector<block_life>& blocks, std::size_t events) {
  number_column born, life, size, sizes, start, site, stream;
  std::unordered_map<std::size_t, std::size_t> size_numbers;
  block_life last{};
  for (const block_life& b : blocks) {
    born.add(b.born - last.born);
    life.add(b.died == events ? 0 : b.died - b.born);
    const auto [known, is_new] = size_numbers.try_emplace(b.bytes, size_numbers.size());
    if (is_new) sizes.add(b.bytes);
    size.add(known->second);
    start.add_signed(static_cast<std::int64_t>(b.start - last.start - last.bytes));
    site.add(b.site);
    stream.add(b.stream);
    last = b;
  }
  return {{"count", blocks.size()}, {"born", born.text},    {"life", life.text},
          {"size", size.text},      {"sizes", sizes.text},  {"start", start.text},
          {"site", site.text},      {"stream", stream.text}};
}

nlohmann::json site_json(const core::trace_site& s) {
  nlohmann::json site{{"kind", to_string(s.memory)}, {"label", s.label}, {"place", s.place}};
  if (!s.stack.empty()) site["stack"] = s.stack;
  return site;
}

// As text, because a budget must work when it is pasted.
std::string budget_text(std::optional<std::size_t> budget) {
  return budget ? core::format_size(*budget) : "none";
}

nlohmann::json failure_json(const trace& t, const core::trace_failure& f) {
  const core::failure_analysis a = core::analyse(t, f);
  return {{"events", f.when.events},
          {"time", f.when.time},
          {"bytes", f.bytes},
          {"stream", f.stream},
          {"site", site_json(f.site)},
          {"live", a.live_bytes},
          {"reserved", a.held.reserved_bytes},
          {"pending", a.held.pending_bytes},
          {"fragmented", a.fragmented_bytes},
          {"simulated", a.is_simulated},
          {"slabs", budget_text(a.slabs_budget)},
          {"virtual", budget_text(a.virtual_budget)}};
}

nlohmann::json device_json(const trace& t) {
  auto reserved = nlohmann::json::array();
  std::vector<block_life> blocks = follow(t, reserved);
  const std::size_t span = close_gaps(blocks);

  const std::optional<trace> granted = core::with_failures_granted(t);
  const trace* const also = granted ? &t : nullptr;
  const core::fit slabs = core::smallest_budget(granted ? *granted : t, {}, also);
  const core::fit pages =
      core::smallest_budget(granted ? *granted : t, {.virtual_backing = true}, also);

  // Near a limit the pool cuts its slabs differently, and may need a little more than with none.
  const std::size_t most_reserved = std::max({slabs.peak_reserved_bytes, pages.peak_reserved_bytes,
                                              slabs.budget.value_or(0), pages.budget.value_or(0)});

  auto sites = nlohmann::json::array();
  for (const core::trace_site& s : t.sites) sites.push_back(site_json(s));
  auto failures = nlohmann::json::array();
  for (const core::trace_failure& f : t.failures) failures.push_back(failure_json(t, f));
  auto spills = nlohmann::json::array();
  for (const auto& [site, s] : t.spills) {
    spills.push_back({{"site", site_json(site)},
                      {"bytes", s.bytes},
                      {"events", s.events},
                      {"first", s.first_time},
                      {"last", s.last_time}});
  }
  return {
      {"name", t.device},
      {"spills", spills},
      {"remarks", remarks_on(t)},
      {"events", t.events.size()},
      {"streams", t.stream_names},
      {"peak", {{"events", t.peak.events}, {"time", t.peak.time}}},
      {"wanted", granted ? granted->peak_budgeted_bytes : 0},
      {"budget", {{"slabs", budget_text(slabs.budget)}, {"virtual", budget_text(pages.budget)}}},
      {"peakReserved", core::format_size(most_reserved)},
      {"reserved", reserved},
      {"span", span},
      {"sites", sites},
      {"failures", failures},
      {"blocks", columns_of(blocks, t.events.size())}};
}

// No "<" survives, so nothing in a label can end the script element or start a tag.
std::string embeddable(const nlohmann::json& data) {
  std::string text;
  for (const char c : data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace

std::string render_report(const core::recording& r, std::string_view title,
                          std::string_view filters) {
  nlohmann::json data{{"title", title}, {"filters", filters}, {"remarks", r.remarks}};
  for (const trace& t : r.devices) data["devices"].push_back(device_json(t));
  constexpr std::string_view placeholder = "{{data}}";
  std::string html{page};
  return html.replace(html.find(placeholder), placeholder.size(), embeddable(data));
}

}  // namespace cistern::cli
