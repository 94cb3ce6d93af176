#!/usr/bin/env bash
# Shows that the model check can fail: removes each safeguard in mutants.txt in turn, in a copy of
# the source, and expects a violation. With --dry-run, only checks that each one still applies.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

check() {
  (cd "$scratch/src" && printf '#include "%s"\n' base/{size,text}.cpp heap/*.cpp pool/*.cpp \
    trace/simulated_device.cpp "$here/model_check.cpp") |
    "${CXX:-c++}" -x c++ - -std=c++20 -w -O0 -I"$scratch/src" -I"$root/include" -o "$scratch/check" || exit 2
  "$scratch/check" 1000000
}

survivors=0
while IFS= read -r line; do
  [[ $line == \#* ]] && continue
  file=${line%% | *} change=${line#* | }
  text=${change% | *} replacement=${change##* | }
  source=$(<"$root/src/$file")
  [[ $source == *"$text"* ]] || { echo "no longer in $file: $text" >&2; exit 1; }
  [[ ${1:-} == --dry-run ]] && continue

  cp -R "$root/src" "$scratch"
  printf '%s\n' "${source/"$text"/"$replacement"}" >"$scratch/src/$file"
  status=0
  verdict=$(check) || status=$?
  if ((status == 1)); then
    echo "caught    $file: $text -> $verdict"
  else
    echo "SURVIVED  $file: $text (status $status)"
    survivors=$((survivors + 1))
  fi
done <"$here/mutants.txt"
((survivors == 0))
