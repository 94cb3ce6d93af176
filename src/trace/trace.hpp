// An allocation trace in memory, in the form that replays fastest.
#pragma once

#include <cistern/kind.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "heap/block.hpp"

namespace cistern::core {

// The version that the recorder writes, and the newest that the reader knows.
inline constexpr std::uint64_t trace_format_version = 1;

struct trace_event {
  std::uint64_t bytes = 0;
  std::uint32_t slot = 0;  // names the block while it lives, and is then reused
  std::uint16_t stream = 0;
  std::uint8_t alignment_log2 = 0;
  bool is_free = false;

  [[nodiscard]] std::size_t alignment() const { return std::size_t{1} << alignment_log2; }
  bool operator==(const trace_event&) const = default;
};

// Who allocated a block.
struct trace_site {
  kind memory = kind::device;
  std::string label{};
  std::string place{};

  auto operator<=>(const trace_site&) const = default;
};

// What a report needs to know of an allocation, beyond its event.
struct trace_detail {
  address start = 0;  // 0 if the trace has no addresses
  std::uint32_t site = 0;
};

struct trace {
  std::vector<trace_event> events;
  std::vector<trace_event> closing_frees;  // of the blocks still live after the last event
  std::size_t slots = 0;
  std::size_t streams = 1;
  std::size_t peak_live_bytes = 0;

  std::uint64_t failed_allocations = 0;  // rows that are not events
  std::size_t peak_wanted_bytes = 0;     // the most that a failed allocation would have made live
  std::uint64_t unmatched_frees = 0;
  std::uint64_t interrupted_line = 0;  // where a killed recorder left half a row, or 0

  std::vector<trace_detail> details;  // one for each allocation, if asked for
  std::vector<trace_site> sites;
};

}  // namespace cistern::core
