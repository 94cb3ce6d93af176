#!/usr/bin/env bash
# The heat solver on 1, 2 and 4 ranks, and what ranks on one node share out.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"

exits 0 "$MPIEXEC" -n 1 "$BIN/example_heat" 30 40 --compare
checksum=$(grep -Eom1 'checksum [0-9a-f]+' output)
for ranks in 2 4; do
  CISTERN_RECORD=rank-%r.csv exits 0 "$MPIEXEC" -n $ranks "$BIN/example_heat" 30 40
  prints "$checksum, matches the analytic answer"
done
[[ -s rank-0.csv && -s rank-3.csv ]] || fail "each rank must have a trace of its own"

exits 0 cistern devices
devices=$(grep -c "^$(grep -Eom1 '^[a-z]+:' output)" output)
CISTERN_BUDGET=1200/ranks exits 0 "$MPIEXEC" -n $((2 * devices)) "$BIN/process_life" share
(($(grep -Ec '^[a-z]+:0 600 ' output) == 2)) || fail "two ranks must share the first device, and its budget"
threads=$(grep -Em1 '^[a-z]+:0 600 ' output | cut -d' ' -f3)
((threads == 1 || 2 * threads <= $(nproc --all))) || fail "ranks must share out the copying threads"

exits 0 ldd "$LIB/libcistern.so"
never_prints libmpi
