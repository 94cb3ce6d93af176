#pragma once

#include <functional>
#include <optional>
#include <string>

#include "trace/trace.hpp"

namespace cistern::core {

struct read_options {
  bool details = false;
  std::optional<kind> only{};  // leave out blocks of other kinds
  std::size_t longest_line = std::size_t{64} * 1024;
  std::size_t most_events = 250'000'000;
  std::size_t most_streams = 4096;
  std::function<void(std::uint64_t lines)> on_progress{};
};

std::optional<kind> kind_named(std::string_view name);

// Reads an event log (RMM's or Cistern's) or a lifetime table, plain or gzipped. Throws
// invalid_argument, naming the line and the cause.
trace read_trace(const std::string& path, const read_options& options = {});

}  // namespace cistern::core
