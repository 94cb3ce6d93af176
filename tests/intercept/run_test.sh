#!/usr/bin/env bash
# cistern run, on programs that know nothing of Cistern.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
guest=$BIN/guest

exits 0 "$guest" forms
exits 0 cistern run -- "$guest" forms
prints '64 USM calls took [0-9] driver calls: [56][0-9] saved$' 'peak live .*, peak reserved'
exits 0 cistern run --no-pool -- "$guest" forms
prints '64 USM calls took 64 driver calls: 0 saved'
for scenario in odd waits dropped inside native mutex accessor; do
  exits 0 timeout 120 "$BIN/cistern" run --check -- "$guest" $scenario
  prints '0 findings'
  exits 0 timeout 120 "$BIN/cistern" run -- "$guest" $scenario
done
exits 0 "$guest" native-work
exits 0 cistern run -- "$guest" native-work
CISTERN_BUDGET=600KiB exits 0 cistern run -- "$guest" refused
(($(grep -c "budget 600 KiB" output) == 1)) || fail "a budget's refusal must be told once"
exits 0 cistern run --async-free -- "$guest" reuse
exits 0 cistern run --async-free -- "$guest" threads
exits 99 cistern run --async-free -- "$guest" waits # which proves that "waits" can fail

exits 0 cistern run -- "$guest" contexts
prints 'peak live 64 MiB, peak reserved (6[0-9]|1[23][0-9])[. ]'

exits 0 cistern run --transfers on -- "$guest" transfers
prints '6 copies and fills went'
exits 0 cistern run --transfers on --check -- "$guest" transfers
prints '0 findings'
exits 0 timeout 120 "$BIN/cistern" run --transfers on -- "$guest" accessor
exits 0 cistern run --transfers off -- "$guest" transfers
never_prints 'copies and fills went'

exits 134 cistern run --check -- "$guest" abort
prints 'checks at exit did not run'
never_prints '0 findings'
CISTERN_CHECK=0 exits 0 cistern run -- "$guest" bugs
never_prints 'check:'
CISTERN_CHECK=0 exits 0 cistern run -- "$guest" twice
prints 'cannot free'
exits 134 cistern run -- sh -c 'kill -ABRT $$'
prints 'ended abruptly'
never_prints 'nothing was intercepted'
exits 0 cistern run -- "$guest" nothing
prints 'nothing was intercepted: the program made no USM call'

if needs "the preview runtime" test -x "$BIN/guest_preview"; then
  exits 0 cistern run -- "$BIN/guest_preview" forms
  prints '64 USM calls'
  exits 0 cistern run -- "$BIN/guest_preview" odd
  exits 0 cistern run --transfers on -- "$BIN/guest_preview" transfers
  prints '6 copies and fills went'
  exits 1 cistern run --check -- "$BIN/guest_preview" bugs
  prints '3 findings'
fi

exits 0 cistern run -- "$guest" error
prints '^handled$'

exits 1 cistern run --check -- "$guest" bugs
prints 'past the end.* of 11 bytes' 'after free.* of 22 bytes' 'leak .* of 33 bytes' '3 findings'

# Behind a shell, and on a program that uses Cistern itself.
exits 0 cistern run -- sh -c "'$BIN/example_plain_loop' 20; true"
prints '^total 21$' '44 USM calls'
exits 0 timeout 120 "$BIN/cistern" run -- "$BIN/example_gromacs"
exits 0 timeout 120 "$BIN/cistern" run --check -- "$BIN/example_arcane"

# Arguments, streams, the exit status and signals pass through.
# shellcheck disable=SC2016
exits 7 cistern run -- sh -c 'cat; echo "[$1] [$2]" >&2; exit 7' sh 'two words' --check <<<'from stdin'
prints '^from stdin$' '\[two words\] \[--check\]' 'nothing was intercepted'
exits 139 cistern run -- sh -c 'kill -SEGV $$'
"$BIN/cistern" run -- sh -c 'trap "exit 5" TERM; touch ready; while :; do sleep 0.1; done' 2>/dev/null &
until [[ -e ready ]]; do sleep 0.1; done
kill -TERM $!
exits 5 wait $!
exits 2 cistern run -- ./missing
exits 2 cistern run
exits 2 cistern run ./no_dashes
prints 'Put -- before'

# A runtime of another version is left alone, and named.
if needs "a C compiler" command -v "${CC:-cc}"; then
  malloc_host=_ZN4sycl3_V111malloc_hostEmRKNS0_7contextERKNS0_6detail13code_locationE
  echo "long $malloc_host(void) { return 42; }" | "${CC:-cc}" -x c - -shared -fPIC -Wl,-soname,libsycl.so.7 -o libsycl.so.7
  echo "long $malloc_host(void); int main(void) { return (int)$malloc_host(); }" | "${CC:-cc}" -x c - -x none libsycl.so.7 -Wl,-rpath,"$PWD" -o old
  exits 42 cistern run -- ./old
  prints 'version is not supported.*libsycl.so.7'
fi

if needs Eigen test -x "$BIN/example_eigen_own_device"; then
  "$BIN/example_eigen_own_device" >alone.txt
  cistern run --record eigen.csv -- "$BIN/example_eigen_own_device" >hosted.txt
  exits 0 cmp alone.txt hosted.txt
  exits 0 cistern replay eigen.csv --verify --json
  (($(json events) > 100)) || fail "Eigen's temporaries were not recorded"
  exits 0 cistern report eigen.csv -o eigen.html
  # shellcheck source=../scripts/browser.sh
  source "$SOURCE/tests/scripts/browser.sh"
  if needs "a browser" test -n "$browser"; then
    exits 0 open_page eigen.html
    prints '<dt[^>]*>Peak live</dt><dd[^>]*>[0-9.]+ MiB'
  fi
fi
