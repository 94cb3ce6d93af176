#!/usr/bin/env bash
# The tutorial's commands print what its page shows, and its code is that of examples/tutorial.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
compiler=$(cached CMAKE_CXX_COMPILER)
[[ -x $compiler ]] || skip "the compiler is not on this machine"

# blocks LANGUAGE: the page's blocks in that language, each ended by a null byte.
blocks() {
  awk -v fence="\`\`\`$1" '/^```$/ && inside { printf "%c", 0; inside = 0 } inside; $0 == fence { inside = 1 }' \
    "$SOURCE/docs/tutorial.md"
}
unindented() { sed 's/^ *//' "$@"; }

programs=$(unindented "$SOURCE"/examples/tutorial/*.cpp)
mapfile -d '' excerpts < <(blocks c++ | unindented)
((${#excerpts[@]} > 0)) || fail "the page shows no code"
for excerpt in "${excerpts[@]}"; do
  [[ $programs == *"$excerpt"* ]] || fail "this is not in examples/tutorial: $excerpt"
done

# What the page's first block does, with this build and its compiler.
export HOME=$scratch CISTERN_DEVICE=cpu ONEAPI_DEVICE_SELECTOR='*:cpu'
exits 0 cmake --install "$BUILD" --prefix "$HOME/cistern"
ln -s "$SOURCE/examples" .
icpx() { "$compiler" "$@"; }
unset -f cistern

# follow STEP: runs its first line, which must print the rest. There, ... stands for any text.
follow() {
  local typed=${1%%$'\n'*} shown
  shown=$(tail -n +2 <<<"$1")
  exits 0 eval "$typed"
  # shellcheck disable=SC2053
  [[ $(<"$scratch/output") == ${shown//.../*} ]] || fail "$typed: did not print: $shown"
}

mapfile -d '' steps < <(blocks console | tr -d '\0' | sed '1s/^\$ //; s/^\$ /\x00/')
((${#steps[@]} > 0)) || fail "the page shows no commands"
for step in "${steps[@]}"; do follow "$step"; done
