#include "cli/files.hpp"

#include <fmt/ranges.h>
#include <cistern/error.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>

#include "base/size.hpp"
#include "base/text.hpp"
#include "cli/terminal.hpp"
#include "trace/read/reader.hpp"

namespace cistern::cli {

core::recording load_recording(const trace_arguments& from, bool details) {
  progress reading;
  try {
    return core::read_recording(
        from.path, {.details = details,
                    .only = core::kind_named(from.kind),
                    .device = from.device,
                    .stream = from.stream,
                    .on_progress = [&](std::uint64_t events) {
                      reading.show("reading event " + format_number(static_cast<double>(events)));
                    }});
  } catch (const std::bad_alloc&) {
    throw operation_failed{
        fmt::format("{}: this process ran out of host memory while reading it; an event takes 16 "
                    "bytes or more. "
                    "Allow it more, or keep part of the trace with --device-id, --queue or --kind",
                    from.path)};
  }
}

void keep_budgeted_devices(core::recording& r) {
  const auto is_on_host = [](const core::trace& t) {
    return t.peak_budgeted_bytes == 0 && t.peak_wanted_bytes == 0;
  };
  if (std::ranges::all_of(r.devices, is_on_host)) {
    if (r.devices.front().peak_live_bytes != 0)
      r.remarks.emplace_back(
          "No budget counts this trace's memory; --kind treats one kind as if it did.");
    return;
  }
  for (const core::trace& t : r.devices) {
    if (is_on_host(t))
      r.remarks.push_back(fmt::format(
          "Device {} has only host memory, and is left out; --device-id selects it.", t.device));
  }
  std::erase_if(r.devices, is_on_host);
}

std::string describe_filters(const trace_arguments& from) {
  std::vector<std::string> parts;
  if (!from.kind.empty()) parts.push_back(fmt::format("only {} memory", from.kind));
  if (!from.device.empty()) parts.push_back("only device " + from.device);
  if (!from.stream.empty()) parts.push_back("only blocks allocated on queue " + from.stream);
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> remarks_on(const core::trace& t) {
  std::vector<std::string> remarks;
  if (t.failed_allocations != 0) {
    remarks.push_back(fmt::format("Allocations that failed in the recorded run, left out: {}.",
                                  t.failed_allocations));
  }
  if (t.peak_wanted_bytes > t.peak_budgeted_bytes) {
    remarks.push_back(
        fmt::format("With them, at least {} would have been live: no smaller budget is enough.",
                    core::format_size(t.peak_wanted_bytes)));
    remarks.emplace_back(
        "If the program ended at a failure, it may need more later on: record a run that "
        "completes.");
  }
  if (t.events.empty()) remarks.emplace_back("The trace has no blocks, or none of that kind.");
  if (t.unmatched_frees != 0) {
    remarks.push_back(
        fmt::format("Frees of blocks from before the log began, left out: {}.", t.unmatched_frees));
  }
  return remarks;
}

std::string printable(std::string_view text) {
  std::string result{text.substr(0, 200)};
  std::ranges::replace_if(result, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return result;
}

void print_json(const nlohmann::ordered_json& value) {
  std::cout << value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

}  // namespace cistern::cli
