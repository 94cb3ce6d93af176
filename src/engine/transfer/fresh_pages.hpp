// Host memory that has never been touched. Its page faults take many times as long as a transfer.
#pragma once

#include <span>

#include "base/size.hpp"
#include "engine/transfer/thread_pool.hpp"

namespace cistern::core {

// Whether memory is large, and the system has yet to provide its pages. It looks at one of them.
bool is_worth_populating(std::span<std::byte> memory);

// Has the system provide the pages, huge ones where it can, and leaves the contents undefined. The
// threads of a copy would all fault on one huge page at a time; here each has its own.
void populate(std::span<std::byte> fresh, thread_pool& helpers, std::size_t threads);

}  // namespace cistern::core
