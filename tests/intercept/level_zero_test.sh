#!/usr/bin/env bash
# cistern run on the stand-in for Level Zero, with the scenarios that launch no kernel.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
guest=$BIN/guest
hosted() { exits 0 timeout 120 "$BIN/cistern" run "$@"; }

for scenario in small-steps large-steps unordered-steps; do
  hosted -- "$guest" $scenario
  prints '402 USM calls took [0-9] driver calls'
done

# The runtime itself hands a small block out again while it is in use.
exits 99 "$guest" small-copy
hosted -- "$guest" small-copy

# A free of a large block waits, and the block stays in the pool.
hosted -- "$guest" large-copy
prints '6 USM calls took 2 driver calls'
exits 99 cistern run --async-free -- "$guest" large-copy

hosted -- "$guest" backlog
prints 'peak reserved [0-9]{2,3}(\.[0-9]+)? MiB'
never_prints 'peak reserved [2-9][0-9]{2}'

for scenario in independent forms odd mutex contexts; do hosted -- "$guest" $scenario; done
hosted --check -- "$guest" small-steps
prints '0 findings'

if [[ $STAND_IN_CARD == 'Arc A770' ]]; then
  exits 0 "$guest" limit
  hosted -- "$guest" limit
fi
if [[ ${ZE_FLAT_DEVICE_HIERARCHY:-} == COMPOSITE ]]; then
  hosted -- "$guest" tiles
  prints '804 USM calls took [0-9] driver calls'
fi
