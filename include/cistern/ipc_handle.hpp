/// @file
/// What names an exported block to another process.
#pragma once

#include <array>
#include <cstddef>

namespace cistern {

/// Plain bytes, to be sent by any means.
using ipc_handle = std::array<std::byte, 32>;

}  // namespace cistern
