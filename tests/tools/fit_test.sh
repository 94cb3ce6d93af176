#!/usr/bin/env bash
# fit and compare, and the files of other projects, as a user calls them.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
samples=$SOURCE/tests/trace/samples

cat >two.csv <<'END'
Action,Pointer,Size,Kind,Device,Label,Place,Version
allocate,0x100,4000000000,device,gpu:0,grid,a.cpp:1,1
allocate,0x900,3000000000,pinned,gpu:0,staging,a.cpp:2,1
allocate,0x100,2147483648,device,gpu:1,halo,a.cpp:3,1
allocate,0xa00,1000000,shared,gpu:1,flags,a.cpp:4,1
END

# Every budget that is printed works when it is pasted.
for trace in two.csv "$SOURCE"/traces/*.gz; do
  exits 0 cistern fit "$trace"
  grep -E ' [KMG]iB +[0-9]' output >budgets || fail "no budget was printed"
  while read -r device _ _ slabs slabs_unit virtual virtual_unit; do
    exits 0 cistern replay "$trace" --device-id "$device" --simulate slabs --budget "$slabs $slabs_unit"
    exits 0 cistern replay "$trace" --device-id "$device" --simulate virtual --budget "$virtual $virtual_unit"
  done <budgets
done

exits 0 cistern fit two.csv --json
prints '"peak_live_bytes": 4000000000,' '"peak_live_bytes": 2148483648,'
(($(json slabs_bytes) < 4100000000)) || fail "the budget counts pinned memory"

sed 's/2147483648/3221225472/; /flags/d' two.csv >later.csv
exits 0 cistern compare two.csv later.csv
prints 'gpu:1: 2.00 GiB in A, 3 GiB in B' '\+1 GiB .* halo +a.cpp:3' '-976.56 KiB .* flags' 'did not change: 2'

gzip -c "$samples/profile.json" >profile.json.gz
for file in profile.json.gz "$samples"/{snapshot.pickle,umpire.jsonl}; do
  exits 0 cistern replay "$file" --verify --passes 1
  exits 0 cistern report "$file" -o page.html
  exits 0 cistern fit "$file"
  prints '^(cuda:0|gpu:[01]) '
done
exits 2 cistern fit "$BIN/cistern"
prints 'PyTorch profiler traces' 'Umpire'

awk 'BEGIN { print "id,lower,upper,size"; for (i = 0; i < 6000000; i++) print "a,0,1,8" }' >long.csv
exits 1 bash -c "ulimit -d 150000; exec '$BIN/cistern' fit long.csv"
prints 'long.csv: this process ran out of host memory'
