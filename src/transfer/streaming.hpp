#pragma once

#include <cstddef>

namespace cistern::core {

// As memcpy, but past the cache where the CPU can: the destination is not read first, which saves a
// third of the memory traffic, and nobody's working set is evicted.
void stream_copy(std::byte* to, const std::byte* from, std::size_t bytes);

// Streaming stores are not ordered with later ones. Call this before announcing them.
void finish_streaming();

}  // namespace cistern::core
