// What would fit: budgets found by replaying on the simulated device.
#pragma once

#include <optional>

#include "trace/simulation.hpp"

namespace cistern::core {

struct fit {
  std::size_t peak_reserved_bytes = 0;  // with no budget
  std::optional<std::size_t> budget{};  // nothing if none is enough
};

// The first budget under which every pass of a default replay completes, going up from the peak of
// live bytes in steps that start at half a percent. Success is not strictly monotonic, so this does
// not bisect. Every budget tried is one that format_size() prints exactly. It must suit `also` too.
fit smallest_budget(const trace& t, simulation_options options = {}, const trace* also = nullptr);

// The whole trace as if its failed requests had been granted, leaving out those that no device
// could grant. Nothing if there is none left.
std::optional<trace> with_failures_granted(const trace& t);

struct failure_analysis {
  std::size_t live_bytes = 0;
  allocator_state held;  // as recorded, or else under the smallest budget that gets that far
  bool is_simulated = false;
  std::size_t fragmented_bytes = 0;  // reserved, and neither live nor pending

  // What gets past this request.
  std::optional<std::size_t> slabs_budget{};
  std::optional<std::size_t> virtual_budget{};
};

failure_analysis analyse(const trace& t, const trace_failure& f);

}  // namespace cistern::core
