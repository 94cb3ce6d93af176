#!/usr/bin/env bash
# pip builds a wheel from a git URL with g++, and that installs and runs outside the checkout: with no
# device, on NVIDIA's driver alone, and on the devices of a SYCL build.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
command -v git >/dev/null || skip "git is not installed"
c_compiler=$(cached CMAKE_C_COMPILER)
host_cxx=$(type -P "${c_compiler%gcc}g++" || type -P g++) || skip "g++ is not installed"
snapshot_as_repository src bindings docs tools traces pyproject.toml

wheel() {
  env CXX="$host_cxx" "$PYTHON" -m pip wheel --no-build-isolation --no-deps --no-index "$@" "git+file://$PWD/repository"
}
exits 1 wheel -Ccmake.define.CMAKE_DISABLE_FIND_PACKAGE_CLI11=ON
prints 'Cistern needs CLI11' 'apt install libcli11-dev'
exits 0 wheel -Ccmake.build-type=None
rm -rf repository
made=$(echo cistern_sycl-*-cp312-abi3-*.whl)
(($(stat -c %s "$made") < 10000000)) || fail "$made is too large"
exits 0 "$PYTHON" -m pip install --no-deps --no-index --target "a site" "$made"
[[ -e "a site/cistern/_core.pyi" ]] || fail "the stubs are missing"
export PYTHONPATH="$PWD/a site" PATH=/usr/bin:/bin
unset CISTERN_DEVICE

use_it() {
  rm -f run.csv run.html
  exits "$1" "$PYTHON" -c "
import cistern
with cistern.record('run.csv'):
    print(cistern.__file__, cistern.Device().runtime, cistern.full(3, 2.5).to_numpy().sum())
assert 'html' in cistern.report('run.csv').html"
}

CUDA_VISIBLE_DEVICES='' use_it 1
prints DeviceNotFound "NVIDIA's driver" 'SYCL library cannot be loaded'
exits 0 "$PYTHON" "a site/bin/cistern" fit "$SOURCE/tests/trace/released/format2.csv"

stand_in=$BUILD/tests/stand_in_cuda
if needs "the stand-in driver" test -e "$stand_in/libcuda.so.1"; then
  LD_LIBRARY_PATH=$stand_in use_it 0
  prints 'a site/cistern/__init__.py driver 7.5'
fi

export PATH=$BIN:$PATH CISTERN_DEVICE=sycl
use_it 0
prints 'a site/cistern/__init__.py sycl 7.5'
exits 0 "$PYTHON" "a site/bin/cistern" replay run.csv --verify
