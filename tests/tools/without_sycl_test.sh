#!/usr/bin/env bash
# The program of a build without SYCL works on traces, and says why it has no devices.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
stored=$SOURCE/tests/trace/released

exits 0 cistern fit "$stored/format1.csv"
prints slabs virtual
exits 0 cistern compare "$stored/format1.csv" "$stored/format2.csv"
prints tile
exits 0 cistern report "$stored/format2.csv" -o page.html
exits 0 grep -q tile page.html
exits 0 cistern replay "$SOURCE/traces/graph_train.csv.gz" --simulate virtual
prints 'On a simulated device'

export CUDA_VISIBLE_DEVICES='' PATH=/usr/bin:/bin
exits 0 cistern devices
prints 'There is no device' "NVIDIA's driver" 'SYCL library cannot be loaded'
exits 2 cistern doctor
prints "NVIDIA's driver" 'SYCL library cannot be loaded'
