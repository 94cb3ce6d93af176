#!/usr/bin/env bash
# A script cannot make process groups and terminals, so these tests are in Python.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
python=${PYTHON:-python3}
"$python" -c 'import pytest, sys; assert sys.version_info >= (3, 11)' 2>/dev/null ||
  skip "Python 3.11 with pytest is not installed"
"$python" -B -m pytest -q -p no:cacheprovider --basetemp "$PWD/pytest" "$SOURCE/tests/tools/test_signals.py"
