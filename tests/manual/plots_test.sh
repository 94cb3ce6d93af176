#!/usr/bin/env bash
# The manual's plots can be drawn from what `cistern bench` prints today.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
python=${PYTHON:-python3}
"$python" -c 'import matplotlib' 2>/dev/null || skip "matplotlib is not installed"
plot() { "$python" -B "$SOURCE/tools/bench/plot.py" "$@"; }

cistern bench --quick --only runs,small,sizes --json >results.json
exits 0 plot results.json plots
exits 0 cat plots/runs.svg plots/transfers.svg
prints 'Cistern, slabs' 'traces of several queues' 'Pageable, by Cistern' 'Pinned memory'

cistern bench --quick --only small --json >too_few.json
exits 2 plot too_few.json nothing
prints 'no figures of the section runs'
[[ ! -e nothing ]] || fail "it wrote plots without their figures"
