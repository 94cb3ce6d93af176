#pragma once

#include <cstddef>

namespace cistern::core {

// As memcpy, but past the cache where the CPU can: the destination is not read first, which saves a
// third of the memory traffic, and nobody's working set is evicted.
void stream_copy(std::byte* to, const std::byte* from, std::size_t bytes);

// The same, but into the last-level cache where the CPU can. That takes longer, and a device then
// reads the bytes faster than from busy memory, and twice as fast as from a core's own cache.
void copy_to_shared_cache(std::byte* to, const std::byte* from, std::size_t bytes);

// Streaming stores are not ordered with later ones. Call this before announcing them.
void finish_streaming();

}  // namespace cistern::core
