#!/usr/bin/env bash
# Usage: lint.sh BUILD_FOLDER, inside the toolchain. The compiler's own warnings are errors in the build.
set -euo pipefail
build=$1
cd "$(dirname "$0")/../.."

if ! clang-tidy --version | grep -Eq 'version (2[2-9]|[3-9][0-9])'; then
  echo "lint needs clang-tidy 22 or later, and the other linters in environment.yml, on the PATH" >&2
  exit 1
fi

echo "clang-format"
find include src adapters bindings tools tests examples \( -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh' \) -exec clang-format --dry-run --Werror {} +

echo "PTX"
tools/dev/ptx.sh --check

echo "shellcheck"
find dev .ci tools tests -type f \( -name '*.sh' -o -name dev -o -name run \) -exec shellcheck --external-sources {} +

# The report's scripts are one scope in the page, so a name unused in its own file may be used in the next.
echo "biome and tsc"
biome check --indent-style=space --line-width=100 --skip=correctness/noUnusedVariables --error-on-warnings \
  tools/report/*.{js,css} tests/tools/*.js
CONDA_PREFIX=$(dirname "$(command -v tsc)")/.. tsc --allowJs --checkJs --noEmit --target es2022 tools/report/*.js

echo "ruff and mypy"
ruff check --no-cache
ruff format --no-cache --check --exclude '*.md'
mypy --cache-dir "$build/mypy"

# Each compiled file once. A target's sources are one such file, and are checked as its headers.
# Clang reads SYCL as plain C++, given DPC++'s headers.
echo "clang-tidy"
read -ra settings <<<"$(sed 's/--start-no-unused.*//' "${ICPXCFG:-/dev/null}")"
settings+=("-idirafter$(dirname "$CXX")/../include" -DSYCL_LANGUAGE_VERSION=202012L -Wno-deprecated-declarations)
tidy() {
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy --quiet -p "$build" --config-file=.clang-tidy "$@" \
    "${settings[@]/#/--extra-arg=}" --removed-arg={-fsycl,-fp-model=precise,-no-intel-lib} \
    2> >(grep -v 'warnings\? generated' >&2)
}
files=$(sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' "$build/compile_commands.json" | sort -u)
grep -v /stand_in_cuda/ <<<"$files" | tidy
# The stand-in driver does not give its parameters the names that NVIDIA's header does.
grep /stand_in_cuda/ <<<"$files" | tidy --checks=-readability-inconsistent-declaration-parameter-name
