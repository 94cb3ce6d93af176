#!/usr/bin/env bash
# A compiler launcher that spares a second build its minutes. It copies the object file from the
# build in BUILD, unless the command line tells the source where Cistern is installed.
set -euo pipefail
for word; do
  [[ $word != -DCISTERN_PRIVATE_FILES=* ]] || exec "$@"
  [[ ${previous:-} != -o ]] || object=$word
  previous=$word
done
[[ -e $BUILD/$object ]] || exec "$@"
cp "$BUILD/$object" "$object"
