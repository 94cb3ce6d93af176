#pragma once

#include <memory>

#include "pool/memory_source.hpp"

namespace cistern::core {

// Virtual memory over the operating system's own, for CPU devices.
std::unique_ptr<virtual_memory> make_host_pages();

}  // namespace cistern::core
