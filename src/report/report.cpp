// Gathers what the page shows. The page itself is page.html, page.css and the scripts beside them.
#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>

#include "report/page.hpp"
#include "trace/simulation.hpp"

namespace cistern::core {
namespace {

using nlohmann::json;

// Blocks in order of allocation, as one array for each property. Time is the event's number.
struct block_columns {
  std::vector<std::size_t> born;
  std::vector<std::size_t> died;  // the number of events, if never
  std::vector<std::size_t> bytes;
  std::vector<address> start;
  std::vector<std::uint32_t> site;
};

// Replays the trace once, to learn what Cistern would reserve, and where blocks without an address
// would lie.
void follow(const trace& t, block_columns& blocks, json& reserved) {
  simulation device{t.streams, {}};
  std::vector<std::pair<std::size_t, void*>> live(t.slots);
  std::size_t last_reserved = 0;
  for (std::size_t time = 0; time < t.events.size(); ++time) {
    const trace_event& e = t.events[time];
    auto& [index, pointer] = live[e.slot];
    if (e.is_free) {
      blocks.died[index] = time;
      device.deallocate(e, pointer);
      continue;
    }
    index = blocks.born.size();
    pointer = device.allocate(e);
    const trace_detail& detail = t.details[index];
    blocks.born.push_back(time);
    blocks.died.push_back(t.events.size());
    blocks.bytes.push_back(e.bytes);
    blocks.start.push_back(detail.start != 0 ? detail.start : address_of(pointer));
    blocks.site.push_back(detail.site);
    if (device.reserved_bytes() != last_reserved)
      reserved.push_back({time, last_reserved = device.reserved_bytes()});
  }
}

// Closes up the address space that no block ever touches, and returns the length that is left.
std::size_t close_gaps(block_columns& blocks) {
  std::vector<std::size_t> order(blocks.start.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t i) { return blocks.start[i]; });
  address covered = 0;
  std::size_t skipped = 0;
  for (const std::size_t i : order) {
    skipped += saturating_sub(blocks.start[i], covered);
    covered = std::max(covered, blocks.start[i] + blocks.bytes[i]);
    blocks.start[i] -= skipped;
  }
  return covered - skipped;
}

// No "<" survives, so nothing in a label can end the script element or start a tag.
std::string embeddable(const json& data) {
  std::string text;
  for (const char c : data.dump(-1, ' ', false, json::error_handler_t::replace)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace

std::string render_report(const trace& t, std::string_view title,
                          const std::vector<std::string>& remarks) {
  block_columns blocks;
  json reserved = json::array();
  follow(t, blocks, reserved);
  const std::size_t span = close_gaps(blocks);

  json sites = json::array();
  for (const trace_site& s : t.sites)
    sites.push_back({{"kind", to_string(s.memory)}, {"label", s.label}, {"place", s.place}});
  const json data{{"title", title},
                  {"remarks", remarks},
                  {"events", t.events.size()},
                  {"streams", t.streams},
                  {"budget",
                   {{"slabs", smallest_budget(t, {}, 1)},
                    {"virtual", smallest_budget(t, {.virtual_backing = true}, 1)}}},
                  {"reserved", reserved},
                  {"span", span},
                  {"sites", sites},
                  {"blocks",
                   {{"born", blocks.born},
                    {"died", blocks.died},
                    {"bytes", blocks.bytes},
                    {"start", blocks.start},
                    {"site", blocks.site}}}};

  constexpr std::string_view placeholder = "{{data}}";
  std::string html{page};
  return html.replace(html.find(placeholder), placeholder.size(), embeddable(data));
}

}  // namespace cistern::core
