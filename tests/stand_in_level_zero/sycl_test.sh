#!/usr/bin/env bash
# The tests of the C++ interface. Each has a process of its own, which the stand-in ends with the
# status 77 if the test launches a kernel that is not Cistern's.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
unset GTEST_OUTPUT

left_out=(
  'Advice.*' # Level Zero is given none
  Pools.RecoverFromTheCardsRealLimit # writes to many GiB
  Transfers.CountsAndPitchesAre64Bit # and so does this
  Transfers.TheEventTimesTheWholeTransfer # the stand-in keeps no times
  Adoption.ShortLivedQueuesAndContextsLeaveMemoryFlat # needs a platform of one device
  Renamed.AFreeTakesPlainUsmButNoBlockTwice # the adapters do not notice a bad free
  PlainUsm.TheRuntimeRefusesToFreeASlabsFirstBlock # nor this one
)
exits 0 "$BIN/sycl_tests" --gtest_list_tests --gtest_filter="-$(IFS=: && echo "${left_out[*]}")"
mapfile -t tests < <(awk '/^[^ ]+\./ { suite = $1 } /^  / { print suite $1 }' output)

passed=0
for test in "${tests[@]}"; do
  status=0
  timeout 120 "$BIN/sycl_tests" --gtest_filter="$test" >output 2>&1 || status=$?
  ((status == 0 || status == 77)) || fail "$test ended with the status $status"
  ((status == 77)) || ((++passed))
done
echo "skipped: $((${#tests[@]} - passed)) tests that launch kernels of their own"
((3 * passed > ${#tests[@]})) || fail "only $passed of ${#tests[@]} tests ran"
