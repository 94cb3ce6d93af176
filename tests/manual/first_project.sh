#!/usr/bin/env bash
# Usage: first_project.sh FOLDER. Writes out the project that docs/getting-started.md has its reader make.
set -euo pipefail
page=$(dirname "$0")/../../docs/getting-started.md
first_block() { awk -v fence="\`\`\`$1" 'inside && /^```$/ { exit } inside; $0 == fence { inside = 1 }' "$page"; }

mkdir -p "$1"
first_block c++ >"$1/main.cpp"
first_block cmake >"$1/CMakeLists.txt"
