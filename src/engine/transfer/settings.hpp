#pragma once

#include <cistern/options.hpp>

namespace cistern::engine {

// The options in force, with the number of threads decided.
transfer_options transfer_settings();
// Throws invalid_argument.
void replace_transfer_settings(const transfer_options& options);

}  // namespace cistern::engine
