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

# paste_commands: runs each command that fit has printed, as a shell reads it.
paste_commands() {
  local line
  grep -E '^  (export|cistern) ' output >commands || fail "no command was printed"
  while read -r line; do PATH=$BIN:$PATH exits 0 bash -c "$line"; done <commands
}

for trace in "$SOURCE"/traces/*.gz; do
  exits 0 cistern fit "$trace"
  paste_commands
done
odd_name=$'it\'s $HOME\ttwo.csv'
cp two.csv "$odd_name"
exits 0 cistern fit "$odd_name"
prints '^one budget for all +3\.[0-9]+GiB +3\.[0-9]+GiB$' 'export CISTERN_BACKING=virtual CISTERN_BUDGET=3\.[0-9]+GiB$'
read -r _ _ _ slabs virtual < <(grep '^gpu:1' output)
paste_commands
exits 0 cistern replay two.csv --device-id 1 --simulate slabs --budget "$slabs"
exits 0 cistern replay two.csv --device-id 1 --simulate virtual --budget "$virtual"
exits 0 cistern fit two.csv --kind pinned --device-id 0
never_prints export
paste_commands

exits 0 cistern fit two.csv --json
prints '"peak_live_bytes": 4000000000,' '"peak_live_bytes": 2148483648,'
(($(json slabs_bytes) < 4100000000)) || fail "the budget counts pinned memory"

sed 's/2147483648/3221225472/; /flags/d' two.csv >later.csv
exits 0 cistern compare two.csv later.csv
prints 'gpu:1: 2.00 GiB in A, 3 GiB in B' '\+1 GiB .* halo +a.cpp:3' '-976.56 KiB .* flags' 'did not change: 2'

# A job of four ranks, which peak at 1, 2, 3 and 10 GiB.
for rank in 1 2 3 10; do
  printf 'Action,Pointer,Size,Label\nallocate,0x100,%s,grid\n' $((rank << 30)) >rank$rank.csv
done
exits 0 cistern fit rank*.csv
prints 'worst rank of 4 is rank10.csv, with 10 GiB' 'mean is 4 GiB and the least 1 GiB' 'is 2\.50' 'replay rank10.csv'
[[ $(grep -o '^0 in rank[0-9]*' output | tr -d '\n') == *rank3*rank10 ]] || fail "rank 10 is not last"
read -r _ _ _ _ slabs _ < <(grep '^one budget for all' output)
for trace in rank*.csv; do exits 0 cistern replay "$trace" --simulate slabs --budget "$slabs"; done
exits 0 cistern compare rank[12].csv --to rank3.csv rank10.csv
prints 'rank2.csv +2 GiB +rank10.csv +10 GiB +\+8 GiB' '^A: .* is rank2.csv' "budget for all is $slabs on slabs" '\+10 GiB .* grid'
exits 0 cistern compare rank[12].csv --to rank*.csv --json
prints '"worst": "rank10.csv"' '"imbalance": 2.5$' '"for_all"'
exits 2 cistern compare rank*.csv
prints 'A\.\.\. --to B'

# A rank that ran out of memory needed what it asked for.
echo "allocate failure,0,$((11 << 30))," >>rank1.csv
exits 0 cistern fit rank*.csv --json
prints '"worst": "rank1.csv"' "\"worst_peak_bytes\": $((12 << 30)),"

exits 0 cistern fit "$samples/profile_after_setup.json.gz" --json
prints '"peak_live_bytes": 2601750528,'
(($(json slabs_bytes) > 2601750528)) || fail "the budget leaves out what was allocated before the profile"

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
