#!/usr/bin/env bash
# How cistern run starts a program: one that is built with AddressSanitizer, and one that cannot start.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"

echo 'int absent(void) { return 0; }' >absent.c
echo 'int absent(void); int main(void) { return absent(); }' >needy.c
exits 0 "$(cached CMAKE_C_COMPILER)" -shared -fPIC absent.c -o libabsent.so
exits 0 "$(cached CMAKE_C_COMPILER)" needy.c -L. -labsent -o needy
rm libabsent.so
exits 127 cistern run -- ./needy
prints 'nothing was intercepted: the program failed'

# Only ASan's shared runtime minds a preloaded library. That is GCC's default, so main is in C.
cat >uses_sycl.cpp <<'END'
#include <sycl/queue.hpp>
#include <sycl/usm.hpp>

extern "C" void use_sycl() {
  sycl::queue q;
  sycl::free(sycl::malloc_device(64, q), q);
}
END
cat >main.c <<'END'
#include <stdlib.h>

void use_sycl(void);

int main(int argc, char** argv) {
  use_sycl();
  const char* const one_byte = calloc(1, 1);
  return one_byte[argc - 1];
}
END
echo 'const char* __asan_default_options(void) { return "exitcode=9"; }' >own_defaults.c
sanitize=("$(cached CMAKE_C_COMPILER)" -fsanitize=address "-Wl,--allow-shlib-undefined" main.c)
"${sanitize[@]}" -shared -fPIC -o probe.so 2>/dev/null || skip "the C compiler has no AddressSanitizer"
exits 0 "$(cached CMAKE_CXX_COMPILER)" -O0 -fsycl -fsycl-host-only -fPIC -c uses_sycl.cpp
exits 0 "$(cached CMAKE_CXX_COMPILER)" -fsycl -shared uses_sycl.o -o uses_sycl.so \
  -Wl,-rpath,"$(dirname "$(cached CISTERN_SYCL_LIBRARY)")"
exits 0 "${sanitize[@]}" "$PWD/uses_sycl.so" -o sanitized
exits 0 "${sanitize[@]}" "$PWD/uses_sycl.so" own_defaults.c -o with_own_defaults

# The SYCL runtime leaks, and some kernels' address randomisation leaves no room for ASan's shadow.
export ASAN_OPTIONS=detect_leaks=0
run=("$BIN/cistern" run --)
if setarch -R true 2>/dev/null; then run=(setarch -R "${run[@]}"); fi

exits 0 "${run[@]}" ./sanitized
prints '2 USM calls'
exits 0 "${run[@]}" env ASAN_OPTIONS=detect_leaks=0 ./sanitized
prints '2 USM calls'
exits 9 "${run[@]}" ./with_own_defaults overrun
prints 'heap-buffer-overflow'
