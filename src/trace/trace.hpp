// An allocation trace in memory, in the form that replays fastest.
#pragma once

#include <cistern/kind.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "heap/block.hpp"

#include "pool/budget.hpp"

namespace cistern::core {

// The newest that the reader knows. 2 added the action "spill", and 3 the scopes.
inline constexpr std::uint64_t trace_format_version = 3;

struct trace_event {
  std::uint64_t bytes : 56 = 0;
  kind memory : 8 = kind::device;
  std::uint32_t slot = 0;  // names the block while it lives, and is then reused
  std::uint16_t stream = 0;
  std::uint8_t alignment_log2 = 0;
  bool is_free = false;

  [[nodiscard]] std::size_t alignment() const { return std::size_t{1} << alignment_log2; }
  bool operator==(const trace_event&) const = default;
};

static_assert(sizeof(trace_event) == 16);

// One line of a call stack.
struct trace_frame {
  enum class origin : std::uint8_t { user, library, plumbing };  // a flame graph omits the last

  std::string text;
  origin from = origin::user;
};

// Who allocated a block.
struct trace_site {
  kind memory = kind::device;
  std::string label{};
  std::string place{};
  std::vector<std::uint32_t> stack{};  // the recording's frames, innermost first

  auto operator<=>(const trace_site&) const = default;
};

// What a report needs to know of an allocation, beyond its event.
struct trace_detail {
  address start = 0;  // 0 if the trace has no addresses
  std::uint32_t site = 0;
};

struct trace_moment {
  std::size_t events = 0;  // so many have happened
  std::string time{};      // by the recording's clock, if it has one
};

// What the recorded program's own allocator held.
struct allocator_state {
  std::size_t reserved_bytes = 0;
  std::map<std::string, std::size_t> pending_bytes{};  // by stream
};

struct trace_failure {
  trace_moment when;
  std::size_t bytes = 0;  // may be absurd, which is often why it failed
  std::uint16_t stream = 0;
  trace_site site{};
  std::optional<allocator_state> recorded{};
};

// The times that one site's blocks were moved to the host.
struct trace_spills {
  std::size_t bytes = 0;
  std::vector<std::size_t> events{};  // for each, how many had happened
  std::string first_time{};
  std::string last_time{};
};

// Some of a device's events, by number. `end` is not among them.
struct event_span {
  std::size_t first = 0;
  std::size_t end = 0;
};

// The scopes of one name. While several are open at once, what happens counts only once.
struct scope_totals {
  std::uint64_t times = 0;
  std::uint64_t bytes_copied = 0;
};

// The events of one device.
struct trace {
  std::string device = "0";
  std::vector<trace_event> events;
  std::vector<trace_event> closing_frees;  // of the blocks still live after the last event
  std::size_t slots = 0;
  std::size_t streams = 1;
  std::vector<std::string> stream_names;  // empty if the trace has none

  std::size_t peak_live_bytes = 0;
  std::size_t peak_budgeted_bytes = 0;
  trace_moment peak;  // of the budgeted bytes, if there are any
  std::array<bool, 4> has_kind{};

  std::uint64_t failed_allocations = 0;  // rows that are not events
  std::vector<trace_failure> failures;   // the first few, and the one that wanted most
  std::size_t peak_wanted_bytes = 0;     // the most that a failed allocation would have made live
  std::uint64_t unmatched_frees = 0;

  std::vector<trace_detail> details;  // one for each allocation, if asked for
  std::vector<trace_site> sites;
  std::map<trace_site, trace_spills> spills;              // if details were asked for
  std::map<std::string, std::vector<event_span>> scopes;  // likewise: when each name was open
};

// A whole file.
struct recording {
  std::vector<trace> devices;        // at least one
  std::vector<std::string> remarks;  // on what was left out or assumed
  std::vector<trace_frame> frames;
  std::map<std::string, scope_totals> scopes{};  // if details were asked for
};

}  // namespace cistern::core
