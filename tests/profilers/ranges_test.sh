#!/usr/bin/env bash
# A C program's scopes and transfers reach an attached profiler, and its trace.
# Usage: ranges_test.sh PROGRAM COLLECTOR
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"

NVTX_INJECTION64_PATH=$2 INTEL_LIBITTNOTIFY64=$2 INTEL_ITTNOTIFY_GROUPS=structure CISTERN_RECORD=run.csv exits 0 "$1"
ranges() { sed -n "s|^$1 \(.*\) Cistern/|\1 |p" output | paste -sd,; }
[[ $(ranges NVTX) == "begin setup,begin solve,end setup,begin copy of 24,end copy,end solve" ]] || fail "NVTX's ranges"
[[ $(ranges ITT) == "begin setup,begin solve,end setup,begin copy,end copy,end solve" ]] || fail "ITT's tasks"

exits 0 cistern compare run.csv run.csv
prints '24 B +1 to 1 +0 B to 0 B +1 to 1 +setup$' '24 B +0 to 0 +24 B to 24 B +1 to 1 +solve$'
