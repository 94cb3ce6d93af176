#!/usr/bin/env bash
# A project outside the checkout uses Cistern from an installed tree, a binary package and git.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
command -v git >/dev/null || skip "git is not installed"
[[ -x $(cached CMAKE_CXX_COMPILER) ]] || skip "the compiler is not on this machine"
cp -R "$SOURCE/tests/consumer" .

# consume FOLDER OPTION...
consume() {
  local folder=$1
  shift
  configure_project consumer "$folder" "$@"
  exits 0 cmake --build "$folder"
  exits 0 "$folder/from_cpp"
  exits 0 "$folder/from_c"
}

exits 0 cmake --install "$BUILD" --prefix "$PWD/first place"
mv "first place" "moved tree"
tree="$PWD/moved tree"
consume installed -DCMAKE_PREFIX_PATH="$tree"
exits 0 "$tree/bin/cistern" replay "$tree/share/cistern/traces/graph_train.csv.gz" --simulate slabs
exits 0 "$tree/bin/cistern" bench --quick --only batch
if [[ $SYCL == dpcpp ]]; then
  exits 0 "$tree/bin/cistern" run -- "$BIN/guest" forms
  prints '64 USM calls'

  # Packagers name the folders, and pass flags that are meant for another compiler.
  exits 0 cmake -S "$SOURCE" -B packager -G Ninja -DCMAKE_CXX_COMPILER="$(cached CMAKE_CXX_COMPILER)" \
    -DCMAKE_INSTALL_LIBDIR=lib64 -DCMAKE_CXX_FLAGS=-fno-merge-constants \
    -DCISTERN_BUILD_TOOLS=OFF -DCISTERN_BUILD_TESTS=OFF
  exits 0 cat packager/cistern.pc
  prints '^libdir=.\{prefix\}/lib64$'
fi

# A Fortran program links the installed module, or compiles its source.
if needs "a Fortran compiler" test -x "$BIN/fortran_test"; then
  cp "$SOURCE/tests/bindings/fortran_test.f90" consumer/fortran
  exits 0 cmake -S consumer/fortran -B from_fortran -G Ninja -DCMAKE_PREFIX_PATH="$tree" \
    -DCMAKE_Fortran_COMPILER="$(cached CMAKE_Fortran_COMPILER)"
  exits 0 cmake --build from_fortran
  exits 0 from_fortran/program
  exits 0 "$(cached CMAKE_Fortran_COMPILER)" -fsyntax-only "$tree/include/cistern/cistern.f90"
fi

# The engine's library has the whole C interface, and needs no SYCL runtime.
exits 0 nm -D --defined-only "$tree/lib/libcistern.so.2"
grep -ohE '\bcistern_[a-z_]+\(' "$tree/include/cistern/cistern.h" | tr -d '(' | grep -v _from_line |
  while read -r name; do prints " $name$"; done
for file in libcistern.so.2 cistern/cistern-tools; do
  exits 0 readelf -d "$tree/lib/$file"
  never_prints 'NEEDED.*(sycl|acpp)'
done

exits 0 cpack --config "$BUILD/CPackConfig.cmake" -B "$PWD/packages"
tar -xf packages/cistern-*.tar.gz
unpacked=$(echo "$PWD"/cistern-*/)
consume packaged -DCMAKE_PREFIX_PATH="$unpacked"
read -ra flags <<<"$(PKG_CONFIG_PATH=$unpacked/lib/pkgconfig pkg-config --cflags --libs cistern)"
exits 0 "$(cached CMAKE_C_COMPILER)" -std=c99 -pedantic-errors consumer/from_c.c "${flags[@]}" -Wl,-rpath,"$unpacked/lib" -o plain_c
exits 0 ./plain_c

# As a subproject, of a parent that has its own fmt and exports a library that links Cistern.
snapshot_as_repository src
consume fetched -DCISTERN_GIT="file://$PWD/repository" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
  -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON
exits 0 grep -E '"command".*cistern_core' fetched/compile_commands.json
prints /own_fmt
exits 0 cmake --install fetched --prefix "$PWD/parent"
configure_project consumer/of_parent of_parent -DCMAKE_PREFIX_PATH="$PWD/parent"
exits 0 cmake --build of_parent
exits 0 of_parent/from_c
exits 0 grep -E '"command".*from_cpp' fetched/compile_commands.json
never_prints '-Wconversion|-fvisibility|/src |-O[123]'
[[ -z $(find fetched -type f \( -name cistern -o -name '*_tests' -o -name 'libcistern_reader*' \)) ]] || fail "a subproject built tools or tests"

if [[ $SYCL == adaptivecpp ]]; then
  consume instant -DCMAKE_PREFIX_PATH="$tree" -DCMAKE_CXX_FLAGS=-DACPP_ALLOW_INSTANT_SUBMISSION=1
fi

exits 1 "$(cached CMAKE_CXX_COMPILER)" -std=c++17 -E -I"$tree/include" -x c++ "$tree/include/cistern/cistern.hpp" -o /dev/null
prints 'need C\+\+20'

mkdir -p old_eigen/Eigen
printf '#define EIGEN_MAJOR_VERSION 4\n#define EIGEN_MINOR_VERSION 0\n' >old_eigen/Eigen/Version
exits 1 "$(cached CMAKE_CXX_COMPILER)" -E -Iold_eigen -x c++ "$tree/include/cistern/eigen.hpp"
prints 'needs Eigen 5.0'
