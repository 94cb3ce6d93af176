// Event logs, in the layout of RMM's, and lifetime tables.
#include <algorithm>
#include <bit>
#include <tuple>

#include "base/text.hpp"
#include "trace/csv.hpp"
#include "trace/read/formats.hpp"
#include "trace/read/table.hpp"

namespace cistern::core {
namespace {

std::size_t size_in(const table& row) {
  const std::uint64_t bytes = row.number(column::size);
  if (bytes > largest_request)
    row.reject(column::size, fmt::format("at most {}", format_size(largest_request)));
  return bytes;
}

std::size_t alignment_in(const table& row) {
  if (row.text(column::alignment).empty()) return granule;
  const std::uint64_t value = row.number(column::alignment);
  if (!std::has_single_bit(value) || value > largest_request)
    row.reject(column::alignment, "a power of two");
  return std::max(value, granule);
}

kind kind_in(const table& row) {
  if (!row.is_recorded()) return kind::device;
  if (const auto named = kind_named(row.text(column::kind))) return *named;
  row.reject(column::kind, "device, pinned, shared or host");
}

// In CUDA, this handle means the calling thread's own default stream. Cistern just numbers its
// queues.
std::optional<stream_id> stream_in(const table& row) {
  constexpr std::uint64_t per_thread_stream = 2;
  if (!row.has(column::stream)) return std::nullopt;
  const std::uint64_t number = row.hexadecimal(column::stream);
  if (number != per_thread_stream || row.is_recorded()) return stream_id{number};
  return stream_id{number, std::string{row.text(column::thread)}};
}

void read_log_row(const table& row, log_entry& e, assembler& events) {
  if (row.is_recorded() && row.number(column::version) > trace_format_version)
    row.reject(column::version,
               fmt::format("{}; a newer Cistern wrote this", trace_format_version));
  const std::string action = folded(row.text(column::action));
  if (action == "beginscope" || action == "endscope") {
    const std::string name = decode_text_field(row.text(column::label));
    if (name.empty()) row.reject(column::label, "the scope's name");
    const std::uint64_t copied = row.number(column::size);
    return action == "beginscope" ? events.begin_scope(name, copied)
                                  : events.end_scope(name, copied);
  }
  const bool has_size = !row.text(column::size).empty();
  if (action != "allocate" && action != "free" && action != "allocatefailure" && action != "spill")
    row.reject(column::action, "allocate, free, allocate failure, spill, begin scope or end scope");
  e.stream = stream_in(row);
  e.memory = kind_in(row);

  if (action == "allocatefailure") {
    e.bytes = has_size ? row.number(column::size) : 0;
    return events.note_failure(e);
  }
  e.start = row.hexadecimal(column::pointer);
  if (action == "free") {
    e.bytes = has_size ? size_in(row) : 0;
    const auto allocated = events.free(e);
    if (allocated && e.bytes != 0 && e.bytes != *allocated)
      row.reject(column::size, fmt::format("{}, as allocated", *allocated));
    return;
  }
  e.bytes = size_in(row);
  if (action == "spill") return events.note_spill(e);
  e.alignment = alignment_in(row);
  if (e.start == 0 && e.bytes != 0)
    row.reject(column::pointer, "an address for a block of that size");
  if (!events.allocate(e))
    row.fail(fmt::format("allocates {}, which is still live", row.text(column::pointer)));
}

void read_log(table& rows, assembler& events) {
  log_entry e;
  e.time = [&] { return std::string{rows.text(column::time)}; };
  e.site = [&] {
    return trace_site{.label = decode_text_field(rows.text(column::label)),
                      .place = decode_text_field(rows.text(column::place))};
  };
  while (rows.next_row()) {
    events.count_event();
    const std::string device = folded(rows.text(column::device));
    e.device = device;
    read_log_row(rows, e, events);
  }
  if (rows.interrupted_line() != 0)
    events.remark(
        fmt::format("Line {}, the last, is cut short and left out.", rows.interrupted_line()));
}

// A block lives from `lower` up to, but not including, `upper`.
void read_lifetimes(table& rows, assembler& events) {
  enum class turn : std::uint8_t { free, allocate, free_at_once };
  std::vector<std::pair<std::size_t, std::size_t>> blocks;  // size and alignment
  std::vector<std::tuple<std::uint64_t, turn, std::uint32_t>> moments;
  std::size_t total = 0;

  while (rows.next_row()) {
    events.count_event();
    events.count_event();
    if (const std::string id = folded(rows.text(column::id)); id == "total" || id == "sum")
      rows.reject(column::id, "a block; delete a row of totals");
    const std::uint64_t lower = rows.number(column::lower);
    const std::uint64_t upper = rows.number(column::upper);
    if (upper < lower)
      rows.reject(column::upper, fmt::format("at least lower, which is {}", lower));
    moments.emplace_back(lower, turn::allocate, blocks.size());
    moments.emplace_back(upper, upper == lower ? turn::free_at_once : turn::free, blocks.size());
    total += blocks.emplace_back(size_in(rows), alignment_in(rows)).first;
    if (total > unlimited / 2) rows.fail("the sizes overflow");
  }

  std::ranges::sort(moments);
  log_entry e{.has_address = false};
  for (const auto& [time, what, index] : moments) {
    e.start = index + std::size_t{1};
    std::tie(e.bytes, e.alignment) = blocks[index];
    e.time = [time = time] { return std::to_string(time); };
    what == turn::allocate ? events.allocate_over(e) : void(events.free(e));
  }
}

}  // namespace

void read_table(input& file, assembler& events) {
  table rows{file};
  rows.has(column::action) ? read_log(rows, events) : read_lifetimes(rows, events);
}

}  // namespace cistern::core
