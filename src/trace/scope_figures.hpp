#pragma once

#include "trace/trace.hpp"

namespace cistern::core {

// What happened on one device while any scope of one name was open.
struct scope_figures {
  std::size_t peak_live_bytes = 0;  // of the memory that a budget counts, if the device has any
  std::uint64_t allocations = 0;
};

std::map<std::string, scope_figures> figures_by_scope(const trace& t);

}  // namespace cistern::core
