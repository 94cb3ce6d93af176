#!/usr/bin/env bash
# Uses every command, flag, variable and JSON key that release 1.1 added. Never edit this file.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../../scripts/lib.sh"

has_keys() { for key; do prints "\"$key\":"; done; }

cat >trace.csv <<'END'
Thread,Time,Action,Pointer,Size,Stream,Kind,Device,Alignment,Label,Place,Version
1,00:00:00.000001,allocate,0x1000,4096,0x1,device,gpu:0,256,"'a","'a.cpp:1",1
1,00:00:00.000002,allocate,0x1000,2048,0x2,device,gpu:1,256,"'b","'a.cpp:2",1
1,00:00:00.000003,allocate failure,0x0,8192,0x2,device,gpu:1,256,"'c","'a.cpp:3",1
END

exits 0 cistern replay trace.csv --simulate slabs --profile level-zero --json
has_keys devices device_id whole_run_ns_per_op ns_per_op_by_pass upstream_calls_by_pass
exits 0 env CISTERN_CONTEXT=own CISTERN_INSTANT_SUBMISSION=off "$BIN/cistern" replay trace.csv --busy --device-id 1 --stream 0x2 --json
prints '"peak_live_bytes": 2048,'
for peer in cuda-async rmm; do
  cistern replay trace.csv --allocator $peer >output 2>&1 || prints 'not available'
done

exits 0 cistern fit trace.csv --kind device --device-id gpu:1 --stream 2 --json
has_keys devices device peak_live_bytes slabs_bytes virtual_bytes with_failed_requests remarks
exits 0 cistern compare trace.csv trace.csv --json
has_keys devices sites label place kind bytes_at_peak most_live_bytes allocations
exits 0 cistern report trace.csv --device-id 0 --stream 1 -o page.html
exits 0 cistern doctor --device auto --json
has_keys cistern sycl system device driver memory kernels checks name status detail seconds passed
exits 0 cistern bench --quick --only runs,busy,multi-queue,budget,paths,queues,sizes,background,strided
if [[ $SYCL == dpcpp ]]; then
  for mode in auto on off; do exits 0 cistern run --transfers $mode -- true; done
fi
exits 0 cistern bench --quick --only sleep,hold,graph
exits 0 env CISTERN_KERNELS=off "$BIN/cistern" devices

# Format 2.
exits 0 cistern replay "$SOURCE/tests/compat/1.1/recorded.csv" --simulate slabs --json
prints '"events": 3,'
exits 0 cistern report "$SOURCE/tests/compat/1.1/recorded.csv" -o page.html
exits 0 grep -o '"spills":.\{200\}' page.html
prints '"bytes":4194304' '"label":"tile"'
