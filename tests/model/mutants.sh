#!/usr/bin/env bash
# Usage: mutants.sh [COUNT]
# Shows that the model check can fail: removes each safeguard in mutants.txt in turn, in a copy of
# the source, and expects a violation. With a COUNT it runs only so many, and checks that the others
# still apply. Which ones follows from the source, so each change to it tries others.
# MUTANTS names another list.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefixes=${CMAKE_PREFIX_PATH:-/usr}
read -ra flags <<<"${MUTANT_FLAGS:--idirafter ${prefixes%%:*}/include}" # for fmt

# compile PART FILE...: makes one object of the files, unless it is there.
compile() {
  [[ -e $scratch/$1.o ]] || printf '#include "%s"\n' "${@:2}" |
    "${CXX:-c++}" -x c++ - -c -std=c++20 -w -O0 -DNDEBUG -DFMT_HEADER_ONLY "${flags[@]}" -I. -I"$root/include" \
      -I"$root/generated" -I"$root/tests" -o "$scratch/$1.o"
}

check() {
  cd "$scratch/src"
  compile pool {base,heap,order,pool,pool/*,device,devices/{cuda,simulated},trace}/*.cpp &&
    compile engine engine/*.cpp engine/*/*.cpp && compile model "$here/model_check.cpp" &&
    "${CXX:-c++}" "$scratch"/*.o -pthread -ldl -o "$scratch/check" || exit 2
  timeout 600 "$scratch/check" 1000000 2>/dev/null
}

# forget_objects_of FILE
forget_objects_of() {
  case $1 in
    *.hpp) rm -f "$scratch"/*.o ;;
    engine/*) rm -f "$scratch/engine.o" ;;
    *) rm -f "$scratch/pool.o" ;;
  esac
}

mapfile -t mutants < <(grep -v '^#' "${MUTANTS:-$here/mutants.txt}")
count=${1:-${#mutants[@]}}
first=$(cat "$root"/src/{heap,order,pool,engine/memory}/*.?pp | cksum | cut -d' ' -f1)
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
  forget_objects_of "$file"
  verdict=$(check) || status=$?
  forget_objects_of "$file"
  if ((status == 1)); then
    echo "caught    $file: $text -> $verdict"
  else
    echo "SURVIVED  $file: $text (status $status)"
    survivors=$((survivors + 1))
  fi
done
((survivors == 0))
