#include "trace/reader.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "base/size.hpp"
#include "base/text.hpp"
#include "trace/builder.hpp"
#include "trace/csv.hpp"
#include "trace/table.hpp"

namespace cistern::core {
namespace {

// What both formats share: limits, progress, and the columns that describe a block.
class trace_rows : public table {
public:
  trace_rows(line_reader& lines, const read_options& options) : table{lines}, options_{options} {}

  bool next(std::size_t events_per_row) {
    if (!next_row()) return false;
    events_ += events_per_row;
    if (events_ > options_.most_events) {
      fail(concat("the trace has more than ", options_.most_events, " events"));
    }
    if (options_.on_progress && lines().line_number() % 65536 == 0) {
      options_.on_progress(lines().line_number());
    }
    return true;
  }

  [[nodiscard]] std::size_t size() const {
    const std::uint64_t bytes = number(column::size);
    if (bytes > largest_request)
      reject(column::size, concat("at most ", format_size(largest_request)));
    return bytes;
  }

  [[nodiscard]] std::size_t alignment() const {
    if (text(column::alignment).empty()) return granule;
    const std::uint64_t value = number(column::alignment);
    if (!std::has_single_bit(value) || value > largest_request) {
      reject(column::alignment, "a power of two");
    }
    return std::max(value, granule);
  }

private:
  const read_options& options_;
  std::size_t events_ = 0;
};

class log_reader {
public:
  log_reader(trace_rows& rows, const read_options& options) : rows_{rows}, options_{options} {}

  trace read() && {
    while (rows_.next(1)) read_row();
    trace result = std::move(builder_).finish();
    result.failed_allocations = failed_;
    result.peak_wanted_bytes = peak_wanted_;
    result.unmatched_frees = unmatched_;
    result.interrupted_line = rows_.interrupted_line();
    return result;
  }

private:
  void read_row() {
    if (rows_.is_recorded() && rows_.number(column::version) > trace_format_version) {
      rows_.reject(column::version, concat(trace_format_version, "; a newer Cistern wrote this"));
    }
    if (options_.only && memory_kind() != options_.only) return;

    const std::string_view written = rows_.text(column::action);
    const std::string action =
        written == "allocate" || written == "free" ? std::string{written} : folded(written);
    if (action == "allocate") {
      allocate();
    } else if (action == "free") {
      free();
    } else if (action == "allocatefailure") {
      note_failure();
    } else {
      rows_.reject(column::action, "allocate, free or allocate failure");
    }
  }

  void allocate() {
    const address start = rows_.hexadecimal(column::pointer);
    const std::size_t bytes = rows_.size();
    if (start == 0 && bytes != 0)
      rows_.reject(column::pointer, "an address for a block of that size");
    if (bytes > unlimited / 2 - builder_.live_bytes()) rows_.fail("the live bytes overflow");
    // Empty blocks may share an address, usually null.
    const auto other = live_.find(start);
    if (other != live_.end() && (bytes != 0 || builder_.size_of(other->second) != 0)) {
      rows_.fail(concat("allocates ", rows_.text(column::pointer), ", which is still live"));
    }
    live_.emplace(start, builder_.allocate(bytes, stream(), rows_.alignment()));
    if (options_.details) builder_.describe(start, site());
  }

  void free() {
    const auto found = live_.find(rows_.hexadecimal(column::pointer));
    const std::size_t bytes = rows_.text(column::size).empty() ? 0 : rows_.size();
    if (found == live_.end()) {
      ++unmatched_;
      return;
    }
    if (bytes != 0 && bytes != builder_.size_of(found->second)) {
      rows_.reject(column::size, concat(builder_.size_of(found->second), ", as allocated"));
    }
    builder_.free(found->second, stream());
    live_.erase(found);
  }

  // The size may be absurd, which is often why it failed.
  void note_failure() {
    ++failed_;
    const std::size_t bytes = rows_.text(column::size).empty() ? 0 : rows_.number(column::size);
    peak_wanted_ = std::max(peak_wanted_, builder_.live_bytes() + std::min(bytes, unlimited / 2));
  }

  std::uint16_t stream() {
    if (!rows_.has(column::stream)) return 0;
    const auto [known, is_new] =
        streams_.try_emplace(rows_.hexadecimal(column::stream), streams_.size());
    if (is_new && streams_.size() > options_.most_streams) {
      rows_.fail(concat("the trace has more than ", options_.most_streams, " streams"));
    }
    return known->second;
  }

  [[nodiscard]] kind memory_kind() const {
    if (!rows_.is_recorded()) return kind::device;
    if (const auto named = kind_named(rows_.text(column::kind))) return *named;
    rows_.reject(column::kind, "device, pinned, shared or host");
  }

  [[nodiscard]] trace_site site() const {
    return {memory_kind(), decode_text_field(rows_.text(column::label)),
            decode_text_field(rows_.text(column::place))};
  }

  trace_rows& rows_;
  const read_options& options_;
  trace_builder builder_;
  std::unordered_multimap<address, std::uint32_t> live_;
  std::unordered_map<std::uint64_t, std::uint16_t> streams_;
  std::uint64_t failed_ = 0;
  std::size_t peak_wanted_ = 0;
  std::uint64_t unmatched_ = 0;
};

// A block lives from `lower` up to, but not including, `upper`.
trace read_lifetimes(trace_rows& rows, const read_options& options) {
  struct lifetime {
    std::size_t bytes;
    std::size_t alignment;
    std::uint32_t slot;
  };
  enum class turn : std::uint8_t { free, allocate, free_at_once };
  std::vector<lifetime> blocks;
  std::vector<std::tuple<std::uint64_t, turn, std::uint32_t>> moments;
  std::size_t total = 0;

  while (rows.next(2)) {
    if (const std::string id = folded(rows.text(column::id)); id == "total" || id == "sum") {
      rows.reject(column::id, "a block; delete a row of totals");
    }
    const std::uint64_t lower = rows.number(column::lower);
    const std::uint64_t upper = rows.number(column::upper);
    if (upper < lower) rows.reject(column::upper, concat("at least lower, which is ", lower));
    moments.emplace_back(lower, turn::allocate, blocks.size());
    moments.emplace_back(upper, upper == lower ? turn::free_at_once : turn::free, blocks.size());
    blocks.push_back({rows.size(), rows.alignment(), 0});
    total += blocks.back().bytes;
    if (total > unlimited / 2) rows.fail("the sizes overflow");
  }

  std::ranges::sort(moments);
  trace_builder builder;
  for (const auto& [time, what, index] : moments) {
    lifetime& b = blocks[index];
    if (what != turn::allocate) {
      builder.free(b.slot);
      continue;
    }
    b.slot = builder.allocate(b.bytes, 0, b.alignment);
    if (options.details) builder.describe(0, {});
  }
  return std::move(builder).finish();
}

}  // namespace

std::optional<kind> kind_named(std::string_view name) {
  const std::string word = folded(name);
  for (const kind k : {kind::device, kind::pinned, kind::shared, kind::host}) {
    if (word == to_string(k)) return k;
  }
  return std::nullopt;
}

trace read_trace(const std::string& path, const read_options& options) {
  line_reader lines{path, options.longest_line};
  trace_rows rows{lines, options};
  if (rows.has(column::action)) return log_reader{rows, options}.read();
  return options.only.value_or(kind::device) == kind::device ? read_lifetimes(rows, options)
                                                             : trace{};
}

}  // namespace cistern::core
