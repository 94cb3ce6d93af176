#pragma once

namespace cistern::cli {

// AddressSanitizer's shared runtime refuses to start behind a preloaded library, in case that one
// replaces malloc. The shim does not.
inline constexpr const char* asan_allows_preloading = "verify_asan_link_order=0";

}  // namespace cistern::cli
