#!/usr/bin/env bash
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"

exits 0 "$BIN/fortran_test"
exits 1 "$BIN/fortran_test" unchecked
prints "^cistern: .*no such device"

command -v addr2line >/dev/null || skip "addr2line is not installed"
cp "$SOURCE"/tests/bindings/fortran_{lines,library}.f90 .
in_program=fortran_lines.f90:$(grep -n 'in the program' fortran_lines.f90 | cut -d: -f1)
in_library=fortran_library.f90:$(grep -n 'in the library' fortran_library.f90 | cut -d: -f1)
module=$BUILD/bindings/fortran
libraries=(-L"$LIB" -lcistern "-Wl,-rpath,$LIB,--allow-shlib-undefined")
fortran() { exits 0 "$(cached CMAKE_Fortran_COMPILER)" -I"$module" "$@"; }

names_both_lines() {
  CISTERN_CHECK=1 exits 0 ./lines
  prints "20 bytes .*/$in_program$" "40 bytes .*/$in_program$" "7 bytes .*/$in_library$"
}

# A shared library, whose name the shell must not interpret.
library="$PWD/it's a \$library.so"
fortran -g -O2 -fPIC -shared fortran_library.f90 "$module/libcistern_fortran.a" "${libraries[@]}" -o "$library"
for flags in "-O0 -no-pie" "-O2 -fPIE -pie"; do
  read -ra options <<<"$flags"
  fortran -g "${options[@]}" fortran_lines.f90 "$library" "${libraries[@]}" -o lines
  names_both_lines
done
CISTERN_RECORD=lines.csv exits 0 ./lines
exits 0 cat lines.csv
prints "$in_program\"," "$in_library\","

# Without addr2line or debug information a block has no line, and never another caller's.
CISTERN_CHECK=1 exits 0 env PATH=/nowhere ./lines
prints "'in the program'$"
never_prints addr2line
fortran -c fortran_library.f90
fortran -g fortran_lines.f90 fortran_library.o "$module/libcistern_fortran.a" "${libraries[@]}" -o lines
CISTERN_CHECK=1 exits 0 ./lines
prints "/$in_program$" "'in the library'$"

# The module's source, compiled with the program. cistern_allocate may then be inlined in its callers.
fortran -g -O2 -flto "$module/cistern.f90" fortran_library.f90 fortran_lines.f90 "${libraries[@]}" -o lines
names_both_lines
