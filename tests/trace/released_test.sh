#!/usr/bin/env bash
# A trace in each format that a release has written still opens whole.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
stored=$SOURCE/tests/trace/released

exits 0 cistern replay "$stored/format1.csv" --simulate slabs --json
prints '"events": 9,' '"peak_live_bytes": 5100,' '"streams": 2,' '"failed_allocations": 1,' '"unmatched_frees": 0,'
exits 0 cistern report "$stored/format1.csv" -o page.html
exits 0 cat page.html
prints '"label":"=halo, \\"west\\"\\n"' '"place":"solver.cpp:[0-9]+"'

exits 0 cistern replay "$stored/format2.csv" --simulate slabs --json
prints '"events": 3,'
exits 0 cistern report "$stored/format2.csv" -o page.html
exits 0 grep -o '"spills":.\{200\}' page.html
prints '"bytes":4194304' '"label":"tile"'

exits 0 cistern replay "$stored/format3.csv" --simulate slabs --json
prints '"events": 4,'
exits 0 cistern compare "$stored/format2.csv" "$stored/format3.csv"
prints '0 to 2 +0 B to 4.39 KiB +0 to 1 +=step, "1"$' '^ *\+4.39 KiB .* 0 to 1 +0 B to 500 B +0 to 1 +solve$'
cp "$stored/format3.csv" rank1.csv
exits 0 cistern compare "$stored/format3.csv" rank1.csv --to "$stored/format3.csv" --json
[[ $(tr -d ' \n' <output) == *'"solve","times":[2,1],"peak_live_bytes":[4500,4500],"allocations":[2,1],"bytes_copied":[1000,500]'* ]] ||
  fail "ranks have the highest peak, and the sums of the rest"
