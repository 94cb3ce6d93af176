#!/usr/bin/env bash
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"

exits 0 "$BIN/fortran_test"
exits 1 "$BIN/fortran_test" unchecked
prints "^cistern: .*no such device"
