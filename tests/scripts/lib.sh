# shellcheck shell=bash
# Shared by the script tests. CTest sets BUILD, BIN, LIB, SYCL, MPIEXEC and PYTHON.
set -euo pipefail
SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export SOURCE
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  printf 'FAILED at line %s: %s\n%s\n' "${BASH_LINENO[-2]}" "$1" "$(tail -n 40 "$scratch/output" 2>/dev/null)" >&2
  exit 1
}

skip() {
  echo "skipped: $1"
  exit 77
}

# needs WHAT COMMAND...: guards a part of a test. If the command fails, the part is reported as skipped.
needs() {
  "${@:2}" >/dev/null && return
  echo "skipped: a part that needs $1"
  return 1
}

# exits STATUS COMMAND...: runs a command, and keeps what it prints for `prints` and `json`.
exits() {
  local expected=$1 status=0
  shift
  "$@" >"$scratch/output" 2>&1 || status=$?
  ((status == expected)) || fail "exit status $status, not $expected, from: $*"
}

prints() {
  local pattern
  for pattern; do grep -Eq -- "$pattern" "$scratch/output" || fail "did not print /$pattern/"; done
}

never_prints() { ! grep -Eq -- "$1" "$scratch/output" || fail "printed /$1/"; }

json() { sed -n "s/^ *\"$1\": \([^,]*\),\{0,1\}$/\1/p" "$scratch/output" | head -n 1; }

cistern() { "$BIN/cistern" "$@"; }

cached() { sed -n "s/^$1:[A-Z]*=//p" "$BUILD/CMakeCache.txt"; }

# write_three_streams FILE: a trace whose streams pass blocks to each other.
write_three_streams() {
  awk 'BEGIN {
    print "Thread,Time,Action,Pointer,Size,Stream"
    print "1,0,free,0xdead,8,0\n1,0,allocate failure,(nil),8,0"
    for (i = 1; i <= 600; i++) {
      printf "1,0,allocate,0x%x,%d,%d\n", i, i % 5 ? 100000 + i : i % 4, i % 3
      if (i > 4) printf "1,0,free,0x%x,0,%d\n", i - 4, i % 2
    }
  }' >"$1"
}

# configure_project SOURCE FOLDER OPTION...: runs CMake with the compilers and the SYCL of this build.
configure_project() {
  local setting settings=()
  for setting in CMAKE_{C,CXX}_COMPILER AdaptiveCpp_DIR ACPP_TARGETS CISTERN_SYCL_FLAGS; do
    settings+=("-D$setting=$(cached "$setting")")
  done
  exits 0 cmake -S "$1" -B "$2" -G Ninja "${settings[@]}" "${@:3}"
}

# snapshot_as_repository PATH...: makes ./repository, with the build files, the headers and those paths.
snapshot_as_repository() {
  mkdir repository
  tar -c -C "$SOURCE" CMakeLists.txt LICENSE adapters cmake generated include "$@" | tar -x -C repository
  git -C repository init -q -b main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm snapshot
}
