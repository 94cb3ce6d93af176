#pragma once

#include <cistern/error.hpp>

namespace cistern::detail {

// Throws what can be caught as out_of_memory, error, std::bad_alloc and std::exception alike.
[[noreturn]] void throw_as_bad_alloc(const out_of_memory& cause);

}  // namespace cistern::detail
