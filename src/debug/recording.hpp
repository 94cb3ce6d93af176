// Which pools are recorded: all of the user's, or none.
#pragma once

#include <optional>
#include <string>

#include "runtime/pool_state.hpp"

namespace cistern::detail {

// Adds a new pool to the process's. The first one starts the recording that CISTERN_RECORD asks
// for.
void enlist(const std::shared_ptr<pool_state>& pool);

// Starts recording to a file, or stops.
void set_recording(const std::optional<std::string>& path);

}  // namespace cistern::detail
