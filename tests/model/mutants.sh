#!/usr/bin/env bash
# Usage: mutants.sh [COUNT]
# Shows that the model check can fail: removes each safeguard in mutants.txt in turn, in a copy of
# the source, and expects a violation. With a COUNT it runs only so many, and checks that the others
# still apply. Which ones follows from the pool's source, so each change to it tries others.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefixes=${CMAKE_PREFIX_PATH:-/usr}
read -ra flags <<<"${MUTANT_FLAGS:--idirafter ${prefixes%%:*}/include}" # for fmt

check() {
  (cd "$scratch/src" && printf '#include "%s"\n' base/{size,text}.cpp {heap,order,pool,pool/*}/*.cpp \
    trace/simulated_device.cpp "$here/model_check.cpp") |
    "${CXX:-c++}" -x c++ - -std=c++20 -w -O0 -DNDEBUG -DFMT_HEADER_ONLY "${flags[@]}" -I"$scratch/src" \
      -I"$root/include" -o "$scratch/check" || exit 2
  "$scratch/check" 1000000
}

mapfile -t mutants < <(grep -v '^#' "$here/mutants.txt")
count=${1:-${#mutants[@]}}
first=$(cat "$root"/src/{heap,order,pool}/*.?pp | cksum | cut -d' ' -f1)
survivors=0
for i in "${!mutants[@]}"; do
  file=${mutants[i]%% | *} change=${mutants[i]#* | }
  text=${change% | *} replacement=${change##* | }
  source=$(sed 's|//.*||; /^#/s/$/@/' "$root/src/$file" | tr -s ' \n' ' ')
  [[ $source == *"$text"* ]] || { echo "no longer in $file: $text" >&2; exit 1; }
  (((i + first) % ${#mutants[@]} < count)) || continue

  cp -R "$root/src" "$scratch"
  tr @ '\n' <<<"${source/"$text"/"$replacement"}" | sed 's/ #include/\n#include/' >"$scratch/src/$file"
  status=0
  verdict=$(check) || status=$?
  if ((status == 1)); then
    echo "caught    $file: $text -> $verdict"
  else
    echo "SURVIVED  $file: $text (status $status)"
    survivors=$((survivors + 1))
  fi
done
((survivors == 0))
