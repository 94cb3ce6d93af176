#pragma once

#include "engine/memory/resource.hpp"

namespace cistern::engine {

// Where a pool gets its memory: from its context or, for host memory, from the system. Whatever
// the source hands out is entered in the process's directory under the pool.
std::shared_ptr<core::memory_source> make_source(const std::shared_ptr<resource>& pool);

}  // namespace cistern::engine
