#!/usr/bin/env bash
# What needs a process of its own: exit, fork, shared libraries, and settings in the environment.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
program=$BIN/process_life

for setting in CISTERN_CHECK=0 CISTERN_CHECK=1 CISTERN_POOL=off CISTERN_RECORD=static.csv; do
  exits 0 env "$setting" "$program" static
  never_prints 'cistern:'
  exits 0 env "$setting" timeout 60 "$program" fork
  prints 'forked after a device was opened'
done

exits 0 "$program" in-flight
[[ $SYCL != adaptivecpp ]] || prints '^finished 100$'

cp "$LIB/libplugin.so" second.so
exits 0 "$program" libraries "$LIB/libplugin.so" "$PWD/second.so"

CISTERN_CHECK=1 exits 0 "$program" unload "$LIB/libplugin.so"
prints 'leak of the device block of 77 bytes, allocated at .*plugin.cpp:[0-9]+'

for check in 0 1; do
  CISTERN_CHECK=$check exits 0 "$program" late-error
  prints 'a late fault'
  CISTERN_CHECK=$check exits 0 "$program" adopted-error
  prints 'their handler ran'
done

exits 0 "$program" bugs
never_prints 'cistern:'
CISTERN_CHECK=1 exits 0 "$program" bugs
prints "write past the end, at byte 10 of the device block of 10 bytes, allocated at .*process_life.cpp:[0-9]+" \
  "leak of the device block of 100 bytes labelled 'forgotten', allocated at .*process_life.cpp:[0-9]+"

if [[ $SYCL == dpcpp ]]; then
  SYCL_UR_TRACE=2 exits 0 "$program" reuse
  prints urUSMDeviceAlloc
  calls=$(sed -n '/reuse begins/,/reuse ends/p' output | wc -l)
  ((calls == 2)) || fail "a free and reuse called the runtime"
fi

CISTERN_RECORD=resize.csv exits 0 "$program" resize
exits 0 cut -d, -f3,5 resize.csv
prints '^free,3145728$' '^allocate,4194304$'

CISTERN_RECORD=/dev/full exits 0 "$program" static
(($(grep -c 'has stopped' output) == 1)) || fail "a full disk must give one warning"
CISTERN_RECORD=no/such/folder.csv exits 1 "$program" static
prints 'cannot record'

if needs "the cistern program" test -x "$BIN/cistern"; then
  PMI_RANK=7 CISTERN_RECORD=killed-%r.csv exits 137 "$program" killed
  exits 0 cistern replay killed-7.csv --simulate slabs --json
  (($(json events) > 5000)) || fail "the trace of a killed program is too short"
  grep -Eq ",pinned,[a-z]+:0,256,\"'=kept, \"\"too\"\"\",\"'process_life.cpp:[0-9]+\",1$" killed-7.csv || fail "the label or place is wrong"
fi
