#pragma once

#include <cistern/untyped.hpp>

namespace cistern::detail {

// Passes advice about shared memory to the runtime, or withdraws it. What holds for a pooled block
// is withdrawn at its free.
void pass_advice(queue_ref q, untyped::region memory, advice hint, bool holds);

}  // namespace cistern::detail
