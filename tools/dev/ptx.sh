#!/usr/bin/env bash
# Usage: ptx.sh [--check], inside the toolchain.
#
# Compiles the kernels for NVIDIA's driver into generated/, as PTX in a string literal. The results
# are kept in the repository, so that building Cistern needs no CUDA compiler. With --check it only
# says whether they are up to date.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/../.."

ptx_of() {
  printf '// Generated from %s by tools/dev/ptx.sh. Do not edit.\nR"ptx(\n' "$1"
  clang++-22 -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_52 -std=c++20 -O2 \
    --cuda-path=/dev/null -fno-unroll-loops -Iinclude -Isrc -Itools -S "$1" -o - | sed -E 's|\s*//.*||; s/\s+/ /g; /^ ?$/d'
  echo ')ptx"'
}

for pair in library=src/devices/cuda/kernels.cu tools=tools/rig/kernels.cu; do
  result=generated/${pair%=*}.ptx.inc
  text=$(ptx_of "${pair#*=}")
  if [[ ${1:-} != --check ]]; then
    echo "$text" >"$result"
  elif [[ $text != "$(<"$result")" ]]; then
    echo "$result is out of date; run ./dev exec tools/dev/ptx.sh" >&2
    exit 1
  fi
done
