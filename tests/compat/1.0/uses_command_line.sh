#!/usr/bin/env bash
# Uses every command, flag, variable and JSON key of release 1.0, and a trace that it recorded.
# Never edit this file or the trace.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../../scripts/lib.sh"
trace=$SOURCE/tests/compat/1.0/recorded.csv

has_keys() { for key; do prints "\"$key\":"; done; }

exits 0 cistern --version
exits 0 cistern devices --json
has_keys resource name type backend memory_bytes capabilities

exits 0 cistern replay "$trace" --device auto --allocator pool --budget 1GiB --passes 2 --verify --json
has_keys trace device passes streams verified allocator peak_reserved_bytes cold_ns_per_op ns_per_op \
  upstream_calls_first_pass upstream_calls_last_pass
prints '"events": 9,' '"peak_live_bytes": 5100,' '"streams": 2,' '"failed_allocations": 1,' '"unmatched_frees": 0,'
exits 0 cistern replay "$trace" --simulate slabs --lag 10 --kind pinned --json
prints '"events": 2,' '"peak_live_bytes": 1000,'
exits 0 cistern replay "$trace" --simulate virtual --compare --json
has_keys allocators
exits 0 cistern replay "$trace" --allocator sycl
for peer in sycl-async umf; do
  cistern replay "$trace" --allocator $peer >output 2>&1 || prints 'not available'
done

exits 0 cistern report "$trace" -o short.html
exits 0 cistern report "$trace" --kind device --output long.html
exits 0 cat short.html
prints '"label":"=halo, \\"west\\"\\n"' '"place":"solver.cpp:[0-9]+"'

exits 0 env CISTERN_DEVICE=auto CISTERN_BUDGET=50% CISTERN_BACKING=slabs CISTERN_POOL=on CISTERN_CHECK=1 \
  CISTERN_CHECK_LOG=findings CISTERN_RECORD=run-%p-%r.csv CISTERN_COPY_THREADS=2 CISTERN_COPY_PINNED=8MiB \
  "$BIN/cistern" bench --device auto --quick --only step --json
has_keys device figures section name value unit
compgen -G 'run-*-0.csv' >/dev/null || fail "nothing was recorded"

if [[ $SYCL == dpcpp ]]; then
  exits 0 cistern run --record hosted.csv --check --no-pool --async-free -- "$BIN/guest" forms
  prints '64 USM calls'
fi
