// Gathers what the page shows. The page itself is page.html, page.css and the scripts beside them.
#include "report/report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "cli/budgets.hpp"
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

// What Cistern's pool for one kind of memory would reserve, from each time that it changes. A
// simulation gives that figure only for the kinds that a budget counts, and the pools of the others
// work as that of shared memory does.
class simulated_pool {
public:
  explicit simulated_pool(const trace& t) : device_{t.streams, {}} {}

  void* play(core::trace_event e, std::size_t time, void* pointer) {
    if (!core::is_budgeted(e.memory)) e.memory = kind::shared;
    if (e.is_free) return device_.deallocate(e, pointer), nullptr;
    pointer = device_.allocate(e);
    if (device_.reserved_bytes() != reserved_)
      changes.push_back({time, reserved_ = device_.reserved_bytes()});
    return pointer;
  }

  std::vector<std::array<std::size_t, 2>> changes;

private:
  core::simulation device_;
  std::size_t reserved_ = 0;
};

// Replays the trace once, to learn what Cistern would reserve, and where blocks without an address
// would lie. A trace that no device could hold has neither.
std::vector<block_life> follow(const trace& t, nlohmann::json& reserved) {
  std::vector<block_life> blocks;
  blocks.reserve(t.details.size());
  const bool can_be_held = t.peak_live_bytes <= core::driver_profile{}.capacity / 8;
  std::map<kind, simulated_pool> pools;
  std::vector<std::pair<std::size_t, void*>> live(t.slots);
  for (std::size_t time = 0; time < t.events.size(); ++time) {
    const core::trace_event& e = t.events[time];
    auto& [index, pointer] = live[e.slot];
    if (!e.is_free) index = blocks.size();
    const auto [start, site] = t.details[index];
    if (can_be_held)
      pointer = pools.try_emplace(t.sites[site].memory, t).first->second.play(e, time, pointer);
    if (e.is_free) {
      blocks[index].died = time;
    } else {
      blocks.push_back({time, t.events.size(), e.bytes,
                        start != 0 ? start : core::address_of(pointer), site, e.stream});
    }
  }
  for (const auto& [memory, pool] : pools) reserved[std::string{to_string(memory)}] = pool.changes;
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
  return {{"count", blocks.size()}, {"born", born.text},   {"life", life.text},
          {"size", size.text},      {"sizes", sizes.text}, {"start", start.text},
          {"site", site.text},      {"queue", stream.text}};
}

// The frames of all ranks' stacks, each once.
class frame_table {
public:
  std::string add_stack(const core::recording& r, const core::trace_site& s) {
    number_column stack;
    for (const std::uint32_t number : s.stack) {
      const core::trace_frame& frame = r.frames[number];
      const auto [known, is_new] = numbers_.try_emplace(frame.text, numbers_.size());
      constexpr std::array origins{"user", "library", "plumbing"};
      if (is_new)
        frames.push_back(
            {{"text", frame.text}, {"from", origins[static_cast<std::size_t>(frame.from)]}});
      stack.add(known->second);
    }
    return stack.text;
  }

  nlohmann::json frames = nlohmann::json::array();

private:
  std::unordered_map<std::string_view, std::size_t> numbers_;
};

nlohmann::json site_json(const core::trace_site& s, const rank& in, frame_table& frames) {
  nlohmann::json site{{"kind", to_string(s.memory)}, {"label", s.label}, {"place", s.place}};
  if (!s.stack.empty()) site["stack"] = frames.add_stack(in.recording, s);
  return site;
}

// With the text, because a budget must work when it is pasted.
nlohmann::json budgets_for_page(const budgets& b) {
  const auto one = [](std::optional<std::size_t> budget) {
    return nlohmann::json{{"bytes", budget.value_or(core::unlimited)},
                          {"text", budget_text(budget)}};
  };
  return {{"slabs", one(b[0])}, {"virtual", one(b[1])}};
}

// The page may be opened from anywhere.
trace_arguments from_anywhere(trace_arguments from) {
  from.path = std::filesystem::absolute(from.path);
  return from;
}

// Only memory that a budget counts has an analysis.
nlohmann::json failure_json(const trace& t, const core::trace_failure& f, nlohmann::json site) {
  nlohmann::json failure{{"events", f.when.events},
                         {"time", f.when.time},
                         {"bytes", f.bytes},
                         {"queue", f.stream},
                         {"site", std::move(site)}};
  if (!core::is_budgeted(f.site.memory)) return failure;
  const core::failure_analysis a = core::analyse(t, f);
  failure["analysis"] = {{"reserved", a.held.reserved_bytes},
                         {"pending", a.held.pending_bytes},
                         {"fragmented", a.fragmented_bytes},
                         {"simulated", a.is_simulated},
                         {"budget", budgets_for_page({a.slabs_budget, a.virtual_budget})}};
  return failure;
}

// A scope's spans are their first and end events in turn, each given from the one before.
nlohmann::json scopes_of(const trace& t, const core::recording& whole) {
  auto scopes = nlohmann::json::array();
  for (const auto& [name, totals] : whole.scopes) {
    number_column spans;
    if (const auto found = t.scopes.find(name); found != t.scopes.end()) {
      std::size_t last = 0;
      for (const auto& [first, end] : found->second) {
        spans.add(first - std::exchange(last, end));
        spans.add(end - first);
      }
    }
    scopes.push_back({{"name", name},
                      {"times", totals.times},
                      {"copied", totals.bytes_copied},
                      {"spans", spans.text}});
  }
  return scopes;
}

nlohmann::json device_json(const trace& t, const rank& in, const budgets& needed,
                           frame_table& frames) {
  auto reserved = nlohmann::json::object();
  std::vector<block_life> blocks = follow(t, reserved);
  const std::size_t span = close_gaps(blocks);
  const std::optional<trace> granted = core::with_failures_granted(t);
  std::size_t never_freed = 0;
  for (const core::trace_event& e : t.closing_frees) never_freed += e.bytes;
  trace_arguments alone = from_anywhere(in.from);
  if (in.recording.devices.size() > 1) alone.device = t.device;
  std::vector<std::string> remarks = in.recording.remarks;
  std::ranges::move(remarks_on(t), std::back_inserter(remarks));

  auto sites = nlohmann::json::array();
  for (const core::trace_site& s : t.sites) sites.push_back(site_json(s, in, frames));
  auto failures = nlohmann::json::array();
  for (const core::trace_failure& f : t.failures) {
    failures.push_back(failure_json(t, f, site_json(f.site, in, frames)));
    if (!in.from.kind.empty()) failures.back()["site"]["kind"] = in.from.kind;
  }
  auto spills = nlohmann::json::array();
  for (const auto& [site, s] : t.spills) {
    spills.push_back({{"site", site_json(site, in, frames)},
                      {"bytes", s.bytes},
                      {"events", s.events},
                      {"first", s.first_time},
                      {"last", s.last_time}});
  }
  return {{"name", t.device},
          {"rank", in.name},
          {"spills", spills},
          {"scopes", scopes_of(t, in.recording)},
          {"remarks", remarks},
          {"events", t.events.size()},
          {"queues", t.stream_names},
          {"peak",
           {{"events", t.peak.events},
            {"time", t.peak.time},
            {"live", t.peak_live_bytes},
            {"budgeted", t.peak_budgeted_bytes}}},
          {"wanted", (granted ? *granted : t).peak_budgeted_bytes},
          {"neverFreed", never_freed},
          {"budget", budgets_for_page(needed)},
          {"replay", replay_commands(alone, needed)},
          {"reserved", reserved},
          {"span", span},
          {"sites", sites},
          {"failed", t.failed_allocations},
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

std::string render_report(const std::vector<rank>& ranks) {
  const trace_arguments& filters = ranks.front().from;
  nlohmann::json data{{"title", ranks.front().name}, {"filters", describe_filters(filters)}};
  frame_table frames;
  std::vector<budgets> of_each;
  for (const rank& r : ranks) {
    for (const trace& t : r.recording.devices)
      data["devices"].push_back(
          device_json(t, r, of_each.emplace_back(budgets_with_failures(t)), frames));
  }
  const budgets for_all = enough_for_all(ranks, of_each);
  data["budget"] = budgets_for_page(for_all);
  data["settings"] = setting_commands(filters, for_all);
  data["frames"] = std::move(frames.frames);
  if (ranks.size() > 1) {
    const balance among{ranks};
    data["title"] = fmt::format("{} to {}", ranks.front().name, ranks.back().name);
    data["ranks"] = among.json();
    data["ranks"]["worst"] = among.worst->name;
    data["ranks"]["counted"] = among.counted;
  }
  constexpr std::string_view placeholder = "{{data}}";
  std::string html{page};
  return html.replace(html.find(placeholder), placeholder.size(), embeddable(data));
}

}  // namespace cistern::cli
