#!/usr/bin/env bash
# devices, replay and bench, as a user calls them.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
export CISTERN_DEVICE=${CISTERN_DEVICE:-sycl} # driver_test.sh has NVIDIA's driver
trace=$SOURCE/traces/llama_decode.csv.gz

exits 0 cistern devices
prints '^(cpu|gpu):0 .* GiB +device'

exits 0 cistern replay "$trace" --json
prints '"events": 56295' '"upstream_calls_last_pass": 0' '"whole_run_ns_per_op"' '"upstream_calls_by_pass"'
real=$(json peak_reserved_bytes)
(($(json peak_live_bytes) <= real)) || fail "more was live than reserved"

# Simulation needs no device.
ONEAPI_DEVICE_SELECTOR='!*:*' exits 0 cistern replay "$trace" --simulate virtual --budget '1.25 GB' --json
(($(json peak_reserved_bytes) <= 1250000000)) || fail "the budget was passed"
exits 1 cistern replay "$trace" --simulate slabs --budget 1GiB
prints 'out of memory' 'budget 1 GiB'
exits 0 cistern replay "$trace" --simulate slabs --compare
prints 'Cistern, slabs' 'Cistern, virtual'

# The budget forces reuse across the streams.
write_three_streams streams.csv
exits 0 cistern replay streams.csv --verify --budget 1MiB --passes 2
prints '3 queues' 'Verified' 'failed in the recorded run, left out: 1' 'before the log began, left out: 1'
CISTERN_POOL=off exits 0 cistern replay streams.csv --verify --passes 1
exits 0 cistern replay streams.csv --verify --allocator sycl --passes 1
exits 0 cistern replay streams.csv --busy --compare
prints 'kept busy' '^Cistern '
exits 0 cistern replay streams.csv --compare
prints '^Cistern ' '^sycl::malloc_device '

printf 'Action,Pointer,Size\nallocate,0x100,1024\nallocate failure,(nil),2048.0\n' >short.csv
exits 0 cistern replay short.csv --simulate slabs --budget 2KiB
prints 'at least 3 KiB would have been live'

for bad in "--budget lots" "--passes 0" "--device gpu:99" "--allocator magic" "--allocator sycl --budget 1G" \
  "--simulate slabs --verify" "--simulate slabs --budget 50%" "--lag 5" "--profile hip" \
  "--simulate slabs --profile voodoo" "--simulate slabs --busy" "--busy --allocator sycl" "--device-id 3" "--stream 99"; do
  read -ra words <<<"$bad"
  exits 2 cistern replay streams.csv "${words[@]}"
done
echo '1,0,allocate,0x1' >>streams.csv
exits 2 cistern replay streams.csv
prints 'streams.csv, line 1200: the row is cut short'
exits 2 cistern replay missing.csv
exits 2 cistern
for setting in CISTERN_BUDGET=lots CISTERN_BACKING=paper CISTERN_POOL=maybe CISTERN_CHECK=2 CISTERN_DEVICE=tpu; do
  exits 2 env "$setting" "$BIN/cistern" replay "$trace"
  prints "${setting%=*}"
done

printf 'id,lower,upper,size\na,0,1,5000000000\n' >large.csv
exits 0 cistern replay large.csv --simulate virtual --profile hip
exits 1 cistern replay large.csv --simulate virtual --profile Level_Zero
prints 'limit for one allocation is 4 GiB'

exits 0 cistern doctor
prints '^ordering +passed' '^virtual memory +(passed|skipped)' '^large allocation +passed' '^copy +passed' '^fill +passed'
CISTERN_BUDGET=3MiB exits 1 cistern doctor --json
prints '"CISTERN_BUDGET": "3MiB"' '"status": "failed"' '"passed": false'

exits 0 cistern bench --quick
prints '^runs' '^busy' '^files' '^sizes' '^events' '^threads' '^footprint' '^batch'
