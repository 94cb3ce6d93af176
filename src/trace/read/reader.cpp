#include "trace/read/reader.hpp"

#include "base/text.hpp"
#include "trace/read/formats.hpp"

namespace cistern::core {
namespace {

using format_reader = void(input&, assembler&);

// A table may have a title that starts with a bracket, but then no quote or bracket follows.
bool is_json(std::string_view head) {
  head = trimmed(head);
  const std::string_view next = trimmed(head.substr(std::min<std::size_t>(head.size(), 1)));
  return (head.starts_with('{') && (next.starts_with('"') || next.starts_with('}'))) ||
         (head.starts_with('[') && (next.starts_with('{') || next.starts_with(']')));
}

format_reader* reader_for(std::string_view head) {
  if (head.starts_with('\x80')) return read_snapshot;
  if (!is_json(head)) return read_table;
  const std::string_view line = trimmed(head).substr(0, trimmed(head).find('\n'));
  const auto has = [&](std::string_view key) { return line.find(key) != std::string_view::npos; };
  const bool is_umpire = has("\"timestamp\"") && (has("\"category\"") || has("\"payload\""));
  return is_umpire && !has("\"traceEvents\"") ? read_umpire_log : read_profile;
}

}  // namespace

std::optional<kind> kind_named(std::string_view name) {
  const std::string word = folded(name);
  for (const kind k : {kind::device, kind::pinned, kind::shared, kind::host}) {
    if (word == to_string(k)) return k;
  }
  return std::nullopt;
}

recording read_recording(const std::string& path, const read_options& options) {
  input file{path, options.most};
  assembler events{file, options};
  reader_for(file.peek())(file, events);
  return std::move(events).finish();
}

}  // namespace cistern::core
