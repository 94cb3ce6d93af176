// How much memory the host has.
#pragma once

#include <cstddef>

namespace cistern::core {

std::size_t host_memory_size();
std::size_t free_host_memory();
// With what the kernel could take from its caches.
std::size_t available_host_memory();

}  // namespace cistern::core
