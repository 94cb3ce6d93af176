#!/usr/bin/env bash
# How ./dev sets up a machine that has no package manager, against a local stand-in for micromamba.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"

mkdir tools
for tool in bash sh env cat chmod cut dirname mkdir mv rm sed grep sha256sum touch uname curl wget flock id; do
  if path=$(command -v $tool); then ln -s "$path" tools/; fi
done
[[ -e tools/curl ]] || skip "curl is needed to fetch a local file"

cat >micromamba <<'END'
#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && touch "$2/bin/x86_64-conda-linux-gnu-icpx.cfg" && echo "stand-in ran"
END
# shellcheck disable=SC2016
dev() {
  env -i PATH="$PWD/tools" HOME="$PWD/home" CISTERN_MICROMAMBA_URL="file://$PWD/micromamba" "$@" "$SOURCE/dev" exec sh -c 'echo "inside, with $CXX"'
}

exits 1 dev
prints 'checksum'
never_prints 'stand-in ran'

checksum=CISTERN_MICROMAMBA_SHA256=$(sha256sum micromamba | cut -d' ' -f1)
exits 0 dev "$checksum"
prints 'DPC\+\+ 2025.3.2' '[0-9] GB' "Intel's licence" 'stand-in ran' 'inside, with .*icpx'
exits 0 dev "$checksum"
never_prints 'stand-in ran'

exits 1 dev CISTERN_CXX=/no/such/compiler
prints '/no/such/compiler'
