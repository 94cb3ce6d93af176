#pragma once

#include <cistern/transfer.hpp>

namespace cistern::transfer {

// The options in force, with the number of threads decided.
transfer_options settings();

// Throws invalid_argument.
void replace_settings(const transfer_options& options);

}  // namespace cistern::transfer
