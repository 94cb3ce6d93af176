#!/usr/bin/env bash
# Each folder of src includes only those before it, and few targets see SYCL.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"

allowed=()
for layer in base heap order pool device devices/simulated devices/cuda trace engine api/c devices/sycl api/cpp intercept; do
  allowed+=(-e "#include \"$layer/")
  exits 1 grep -vF "${allowed[@]}" <(grep -r '^#include "' "$SOURCE/src/$layer")
done

[[ $(cached CMAKE_GENERATOR) == Ninja ]] || skip "only Ninja says which headers each object has read"
"$(cached CMAKE_MAKE_PROGRAM)" -C "$BUILD" -t deps >headers
# shellcheck disable=SC2016
exits 0 awk '/^[^ ]/ { object = $1 } /\/sycl\.hpp$/ && object ~ /^(src|bindings|tools)\// { print object }' headers
prints '/cistern\.dir/'
! grep -Ev '/cistern(_router|_router_preview|_sycl_tools)?\.dir/|/torch_plugin/xpu' output || fail "an object includes SYCL"
