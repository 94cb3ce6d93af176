#!/usr/bin/env bash
# The program on the stand-in for Level Zero.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"

exits 0 cistern devices
prints "^gpu:1 +Stand-in $STAND_IN_CARD +level_zero +sycl .* device pinned shared virtual"

exits 0 cistern doctor
prints '^kernels +built' '^ordering +passed' '^virtual memory +passed' '^large allocation +passed' '^copy +passed' \
  '^fill +passed'

write_three_streams streams.csv
exits 0 cistern replay streams.csv --verify --budget 1MiB
prints Verified
CISTERN_BACKING=virtual exits 0 cistern replay streams.csv --verify --passes 2
