#!/usr/bin/env bash
# pip builds a wheel from a git URL, and that installs and runs outside the checkout.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
command -v git >/dev/null || skip "git is not installed"
snapshot_as_repository src bindings docs tools traces pyproject.toml

exits 0 env CXX="$(cached CMAKE_CXX_COMPILER)" CISTERN_SYCL_FLAGS="$(cached CISTERN_SYCL_FLAGS)" \
  "$PYTHON" -m pip wheel --no-build-isolation --no-deps --no-index -Ccmake.build-type=None "git+file://$PWD/repository"
rm -rf repository
exits 0 "$PYTHON" -m pip install --no-deps --no-index --target "a site" cistern_sycl-*.whl
export PYTHONPATH="$PWD/a site"
exits 0 "$PYTHON" -c "
import cistern
with cistern.record('run.csv'):
    print(cistern.__file__, cistern.full(3, 2.5).to_numpy().sum())
cistern.report('run.csv', 'run.html')"
prints 'a site/cistern/__init__.py 7.5'
[[ -s run.html && -e "a site/cistern/_core.pyi" ]] || fail "the report or the stubs are missing"
exits 0 "$PYTHON" "a site/bin/cistern" fit run.csv
