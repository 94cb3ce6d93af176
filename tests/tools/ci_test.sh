#!/usr/bin/env bash
# CI finds the commands on a page, and every kind of skip.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
python=${PYTHON:-python3}
"$python" -c 'import pytest' 2>/dev/null || skip "pytest is not installed"
ci() { "$python" -B "$SOURCE/.ci/$1.py" "${@:2}"; }

cat >page.md <<'END'
Set `A_NAME`, link `a::target`, and run `./first` or `X=1 second
--wrapped`.

```c++
int not_a_command;
```

```sh
third one \
  two   # a comment
needs a | gpu
./first
```

```cpp
int not_a_command;
```
END
echo 'needs a | gpu | There is none.' >not-run.txt
exits 0 ci shown_commands not-run.txt page.md
[[ $(tr -s ' \n' <output) == $'./first\nX=1 second --wrapped\nthird one two' ]] || fail "the commands are wrong"
echo 'long gone | It was slow.' >>not-run.txt
exits 1 ci shown_commands not-run.txt page.md
prints 'long gone'
echo 'no reason' >not-run.txt
exits 1 ci shown_commands not-run.txt page.md
prints 'not-run.txt:1'

printf 'import pytest\ndef test_absent(): pytest.skip("no")\ndef test_present(): pass\n' >test_some.py
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(skips NONE)
enable_testing()
include("$SOURCE/tests/scripts/results.cmake")
add_test(NAME whole COMMAND bash -c [[source "$SOURCE/tests/scripts/lib.sh" && skip no]])
set_tests_properties(whole PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME script COMMAND bash -c [[source "$SOURCE/tests/scripts/lib.sh" && ! needs luck false]])
add_test(NAME python COMMAND "$python" -B -m pytest "$PWD/test_some.py")
END
exits 0 cmake -B 'a build' -G Ninja
exits 0 ctest --test-dir 'a build' --output-junit ctest.xml
: >expected.txt
exits 1 ci skips expected.txt 'a build'
prints '^  whole$' '^  script: a part that needs luck$' '^  python: .*test_absent$'
never_prints test_present
printf '%s | A reason.\n' whole 'script: *' 'python: *_absent' >expected.txt
exits 0 ci skips expected.txt 'a build'
