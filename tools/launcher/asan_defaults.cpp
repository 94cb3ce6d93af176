// Part of the shim. The launcher puts the option in ASAN_OPTIONS, which a script may overwrite
// before it starts the program. This function survives that, but yields to the program's own.
#include "asan.hpp"

extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return cistern::cli::asan_allows_preloading;
}
