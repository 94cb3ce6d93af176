#!/usr/bin/env bash
# A packager names install folders by absolute paths, outside the prefix.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
[[ -x $(cached CMAKE_CXX_COMPILER) ]] || skip "the compiler is not on this machine"
root=$PWD/root
options=(-DCMAKE_INSTALL_PREFIX="$root/prefix" -DCISTERN_BUILD_TESTS=OFF -DCMAKE_BUILD_TYPE="$(cached CMAKE_BUILD_TYPE)"
  -DCMAKE_CXX_COMPILER_LAUNCHER="$SOURCE/tests/consumer/reuse_object.sh"
  -DCISTERN_BUILD_PYTHON="$(cached CISTERN_BUILD_PYTHON)" -DPython_EXECUTABLE="$PYTHON")

# works BIN LIB INCLUDE DATA: each folder is absolute, or relative to the prefix.
works() {
  rm -rf "$root"
  configure_project "$SOURCE" build "${options[@]}" -DCMAKE_INSTALL_BINDIR="$1" -DCMAKE_INSTALL_LIBDIR="$2" \
    -DCMAKE_INSTALL_INCLUDEDIR="$3" -DCMAKE_INSTALL_DATADIR="$4"
  exits 0 cmake --build build
  [[ ! -e $root ]] || fail "the build wrote to an install folder"
  exits 0 build/bin/cistern bench --quick --only batch
  exits 1 cmake --install build --prefix "$root/another"
  prints 'Cannot install'
  exits 0 cmake --install build

  local bin lib flags
  bin=$(cd "$root/prefix" && realpath "$1")
  lib=$(cd "$root/prefix" && realpath "$2")
  mv build hidden
  exits 0 "$bin/cistern" bench --quick --only batch
  if [[ $SYCL == dpcpp ]]; then
    exits 0 "$bin/cistern" run -- "$BIN/guest" forms
    prints '64 USM calls'
  fi

  read -ra flags <<<"$(PKG_CONFIG_PATH=$lib/pkgconfig pkg-config --cflags --libs cistern)"
  exits 0 "$(cached CMAKE_C_COMPILER)" "$SOURCE/tests/consumer/from_c.c" "${flags[@]}" -Wl,-rpath,"$lib" -o plain_c
  exits 0 ./plain_c
  configure_project "$SOURCE/tests/consumer" consumer --fresh -Dcistern_DIR="$lib/cmake/cistern"
  exits 0 cmake --build consumer --target from_c
  exits 0 consumer/from_c

  if needs "the Fortran module" test -x "$BIN/fortran_test"; then
    cp "$SOURCE"/tests/{consumer/fortran/CMakeLists.txt,bindings/fortran_test.f90} .
    exits 0 cmake --fresh -B from_fortran -G Ninja -Dcistern_DIR="$lib/cmake/cistern"
    exits 0 cmake --build from_fortran
  fi
  if needs "the Python package" test -d "$BUILD/python"; then
    PYTHONPATH=$(echo "$root"/prefix/lib/python*/site-packages) exits 0 "$PYTHON" -c \
      'import cistern, sys; cistern.report(sys.argv[1])' "$SOURCE/tests/trace/samples/umpire.jsonl"
  fi
  mv hidden build
}

# Each folder is absolute once, and relative once.
works bin "$root/libraries" include "$root/data"
works "$root/programs" lib64 "$root/headers" share
