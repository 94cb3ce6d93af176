#include "trace/read/assembler.hpp"

#include <fmt/ranges.h>
#include <cistern/error.hpp>

#include "base/text.hpp"

namespace cistern::core {
namespace {

constexpr std::size_t failures_kept = 8;

bool names_device(std::string_view wanted, std::string_view device) {
  const std::string name = folded(device);
  return folded(wanted) == name || name.ends_with(':' + folded(wanted));
}

// Logs print streams in hexadecimal, with or without 0x; PyTorch prints them in decimal.
bool names_stream(std::string_view wanted, const stream_id& stream) {
  const std::string text = folded(wanted);
  if (text == folded(stream.name())) return true;
  const bool is_hexadecimal = text.starts_with("0x");
  return to_unsigned(text.substr(is_hexadecimal ? 2 : 0), 16) == stream.number ||
         (text.size() > 8 && to_unsigned(text) == stream.number);
}

}  // namespace

std::string stream_id::name() const {
  return thread.empty() ? fmt::format("{:#x}", number) : fmt::format("{:#x}/{}", number, thread);
}

void assembler::count_event() {
  if (++events_ > file_.most.events)
    file_.fail(fmt::format("the trace has more than {} events", file_.most.events));
  if (options_.on_progress && events_ % 65536 == 0) options_.on_progress(events_);
}

assembler::device_events& assembler::device_of(const log_entry& e) {
  const std::string_view name = e.device.empty() ? "0" : e.device;
  if (const auto known = devices_.find(name); known != devices_.end()) return known->second;
  if (e.device.empty() && devices_.size() == 1) return devices_.begin()->second;
  if (devices_.size() == file_.most.devices)
    file_.fail(fmt::format("the trace has more than {} devices", file_.most.devices));
  device_events& d = devices_[std::string{name}];
  d.is_wanted = options_.device.empty() || names_device(options_.device, name);
  d.builder.so_far().device = name;
  for (const auto& open : open_scopes_) d.builder.so_far().scopes[open.first].emplace_back();
  return d;
}

std::uint16_t assembler::stream_of(device_events& d, const log_entry& e) {
  if (!e.stream) return 0;
  const auto [known, is_new] = d.streams.try_emplace(*e.stream, d.streams.size());
  if (!is_new) return known->second;
  if (d.streams.size() > file_.most.streams)
    file_.fail(fmt::format("the trace has more than {} queues", file_.most.streams));
  trace& t = d.builder.so_far();
  t.stream_names.push_back(e.stream->name());
  t.streams = t.stream_names.size();
  return known->second;
}

bool assembler::keeps(const device_events& d, const log_entry& e) {
  if (!d.is_wanted) return false;
  if (!options_.stream.empty()) {
    const stream_id stream = e.stream.value_or(stream_id{});
    if (!names_stream(options_.stream, stream)) {
      if (other_streams_.size() < 16) other_streams_.insert(stream.name());
      return false;
    }
    stream_was_found_ = true;
  }
  return options_.only.value_or(e.memory) == e.memory;
}

trace_site assembler::site_of(const log_entry& e) const {
  trace_site site = e.site ? e.site() : trace_site{};
  site.memory = e.memory;
  return site;
}

bool assembler::allocate(const log_entry& e) {
  device_events& d = device_of(e);
  if (e.bytes > largest_request)
    file_.fail(
        fmt::format("a block of {} bytes is more than {}", e.bytes, format_size(largest_request)));
  if (!keeps(d, e)) return d.live.emplace(e.start, left_out), true;

  if (e.bytes > unlimited / 2 - d.builder.live_bytes()) file_.fail("the live bytes overflow");
  if (const auto other = d.live.find(e.start);
      other != d.live.end() && other->second != left_out &&
      (e.bytes != 0 || d.builder.size_of(other->second) != 0)) {
    return false;
  }
  d.live.emplace(e.start, d.builder.allocate(e.bytes, stream_of(d, e), e.alignment,
                                             options_.only ? kind::device : e.memory));
  trace& t = d.builder.so_far();
  if (t.peak.events == t.events.size() && e.time) t.peak.time = e.time();
  if (options_.details) d.builder.describe(e.has_address ? e.start : 0, site_of(e));
  return true;
}

void assembler::allocate_over(const log_entry& e) {
  for (; !allocate(e); ++missing_frees_) free(e);
}

std::optional<std::size_t> assembler::free(const log_entry& e) {
  device_events& d = device_of(e);
  auto found = d.live.find(e.start);
  if (found == d.live.end()) {
    d.builder.so_far().unmatched_frees += keeps(d, e) ? 1U : 0U;
    return std::nullopt;
  }
  const std::uint32_t slot = found->second;
  d.live.erase(found);
  if (slot == left_out) return std::nullopt;
  d.builder.free(slot, stream_of(d, e));
  return d.builder.size_of(slot);
}

void assembler::note_failure(const log_entry& e, std::optional<allocator_state> recorded) {
  device_events& d = device_of(e);
  if (!keeps(d, e)) return;
  trace& t = d.builder.so_far();
  ++t.failed_allocations;
  const bool counts = options_.only || is_budgeted(e.memory);
  const std::size_t wanted =
      counts ? d.builder.budgeted_bytes() + std::min(e.bytes, unlimited / 2) : 0;
  if (t.failures.size() >= failures_kept && wanted <= t.peak_wanted_bytes) return;
  if (t.failures.size() > failures_kept) t.failures.pop_back();
  t.peak_wanted_bytes = std::max(t.peak_wanted_bytes, wanted);
  t.failures.push_back({{t.events.size(), e.time ? e.time() : ""},
                        e.bytes,
                        stream_of(d, e),
                        site_of(e),
                        std::move(recorded)});
  if (options_.only) t.failures.back().site.memory = kind::device;
}

void assembler::note_spill(const log_entry& e) {
  device_events& d = device_of(e);
  if (!keeps(d, e) || !options_.details) return;
  trace& t = d.builder.so_far();
  trace_spills& spills = t.spills[site_of(e)];
  spills.last_time = e.time();
  if (spills.events.empty()) spills.first_time = spills.last_time;
  spills.events.push_back(t.events.size());
  spills.bytes += std::min(e.bytes, unlimited - spills.bytes);
}

void assembler::begin_scope(const std::string& name, std::uint64_t bytes_copied) {
  if (!options_.details) return;
  bytes_copied_ = bytes_copied;
  ++scopes_[name].times;
  open_scope& scope = open_scopes_[name];
  if (scope.depth++ != 0) return;
  scope.bytes_copied_before = bytes_copied;
  for (auto& [device, d] : devices_) {
    trace& t = d.builder.so_far();
    std::vector<event_span>& spans = t.scopes[name];
    if (spans.empty() || spans.back().end != t.events.size()) spans.push_back({t.events.size()});
  }
}

void assembler::end_scope(const std::string& name, std::uint64_t bytes_copied) {
  if (!options_.details) return;
  bytes_copied_ = bytes_copied;
  const auto open = open_scopes_.find(name);
  if (open == open_scopes_.end()) {
    ++unmatched_ends_;
  } else if (--open->second.depth == 0) {
    close_span(name, open->second);
    open_scopes_.erase(open);
  }
}

void assembler::close_span(const std::string& name, const open_scope& scope) {
  scopes_[name].bytes_copied += saturating_sub(bytes_copied_, scope.bytes_copied_before);
  for (auto& [device, d] : devices_) {
    trace& t = d.builder.so_far();
    t.scopes[name].back().end = t.events.size();
  }
}

std::uint32_t assembler::add_frame(trace_frame frame) {
  frames_.push_back(std::move(frame));
  return static_cast<std::uint32_t>(frames_.size() - 1);
}

recording assembler::finish() && {
  for (const auto& [name, scope] : open_scopes_) close_span(name, scope);
  if (!open_scopes_.empty()) {
    remark(fmt::format("Scopes still open at the end of the log, whose last copies it lacks: {}.",
                       open_scopes_.size()));
  }
  if (unmatched_ends_ != 0)
    remark(fmt::format("Scopes from before the log began, left out: {}.", unmatched_ends_));

  recording result{{}, std::move(remarks_), std::move(frames_), std::move(scopes_)};
  std::vector<std::string> names;
  for (auto& [name, d] : devices_) {
    names.push_back(excerpt(name));
    if (d.is_wanted) result.devices.push_back(std::move(d.builder).finish());
  }
  if (result.devices.empty() && !names.empty()) {
    throw invalid_argument{fmt::format("{}: the trace has no device {}; it has {}", file_.path(),
                                       excerpt(options_.device), fmt::join(names, ", "))};
  }
  if (!stream_was_found_ && !other_streams_.empty()) {
    throw invalid_argument{fmt::format("{}: no block was allocated on queue {}; there are {}",
                                       file_.path(), excerpt(options_.stream),
                                       fmt::join(other_streams_, ", "))};
  }

  const auto is_empty = [](const trace& t) {
    return t.events.empty() && t.failed_allocations == 0;
  };
  if (std::ranges::all_of(result.devices, is_empty)) {
    result.devices.resize(1);
  } else {
    std::erase_if(result.devices, is_empty);
  }
  std::ranges::stable_sort(result.devices, {}, [](const trace& t) { return t.device.size(); });
  if (missing_frees_ != 0) {
    result.remarks.push_back(fmt::format(
        "Blocks with no free in the log, taken to end where their address is used again: {}.",
        missing_frees_));
  }
  return result;
}

}  // namespace cistern::core
