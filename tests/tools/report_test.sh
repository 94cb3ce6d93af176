#!/usr/bin/env bash
# cistern report, in a real browser.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"
source "$SOURCE/tests/scripts/browser.sh"

# A million events, among which two blocks with hostile labels are never freed.
awk 'BEGIN {
  print "Action,Pointer,Size,Kind,Label,Place,Version"
  print "allocate,0x10000000,3145728,device,</script><img src=x onerror=alert(1)>,a.cpp:1,1"
  print "allocate,0x20000000,1048576,pinned,<!--<b>{{data}}\\xff,<b>.cpp:2,1"
  for (i = 0; i < 500100; i++) {
    if (i == 250000) print "allocate,0x40000000,1073741824,device,spike,c.cpp:4,1\nfree,0x40000000,0,device,,,1"
    if (i >= 100) printf "free,0x%x,0,device,,,1\n", (i % 100 + 1) * 65536
    if (i < 500000) printf "allocate,0x%x,%d,device,step %d,b.cpp:3,1\n", (i % 100 + 1) * 65536, 1 + i * 7919 % 65536, i % 3
  }
}' >million.csv
exits 0 cistern report million.csv -o page.html
! grep -Eq '(src|href)="?(https?:)?//|@import|url\(' page.html || fail "the page refers to the network"
exits 2 cistern report million.csv -o million.csv
exits 2 cistern report million.csv -o no/such/page.html
echo 'Action,Pointer,Size' >empty.csv
exits 0 cistern report empty.csv -o empty.html

# Two devices; on the second, two queues, forty call sites, a thin block and a failure.
awk 'BEGIN {
  print "Time,Action,Pointer,Size,Stream,Kind,Device,Label,Place,Version"
  print "0:01,allocate,0x100000000,6442450944,1,device,gpu:0,elsewhere,a.cpp:1,1"
  print "0:02,allocate,0x100000000,2147483648,2,device,gpu:1,<b>weights</b> of_an_unbreakable_and_really_very_long_name,a.cpp:2,1"
  print "0:03,begin scope,,0,,,,<b>setup</b></script>,,3"
  print "0:03,allocate,0x180000000,512,3,device,gpu:1,thin,a.cpp:3,1"
  print "0:03,end scope,,2048,,,,<b>setup</b></script>,,3"
  for (i = 0; i < 40; i++) printf "0:04,allocate,0x2%08x,%d,3,pinned,gpu:1,site %d,b.cpp:%d,1\n", i * 65536, 1000 + i, i, i
  print "0:04,spill,0x180000000,512,3,device,gpu:1,<i>thin</i>,a.cpp:3,2"
  print "0:05,allocate failure,0x0,1073741824,3,device,gpu:1,<img src=x>,c.cpp:9,1"
}' >failed.csv
exits 0 cistern report failed.csv -o failed.html
exits 0 cistern report failed.csv --kind pinned -o pinned.html

exits 0 cistern report "$SOURCE/tests/trace/samples/snapshot_with_backward.pickle.gz" -o real.html

# Three ranks, of which one runs out of pinned memory.
for rank in 2 9 10; do
  awk -v rank=$rank 'BEGIN {
    print "Action,Pointer,Size,Kind,Label,Version"
    printf "allocate,0x1000,%d,device,grid,1\n", rank * 1048576
    for (i = 1; i <= 3; i++) printf "allocate,0x%x00000000,1073741824,pinned,staging %d,1\n", i, i
    if (rank == 9) print "allocate failure,0,1073741824,pinned,staging 4,1"
  }' >"rank $rank.csv"
done
exits 0 cistern report rank*.csv -o job.html
exits 2 cistern report rank*.csv -o "rank 9.csv"

# The page's commands work as they are, from any folder.
grep -ohE '"cistern replay [^"]*"' failed.html job.html | tr -d '"' >commands
[[ $(wc -l <commands) == 10 ]] || fail "a device has no command"
PATH=$BIN:$PATH exits 0 env -C / bash -e "$PWD/commands"

[[ -n $browser ]] || skip "Chromium is not installed"

echo '<script>onload = () => setTimeout(() => history.back())</script>' >away.html

# use PAGE SCENARIO WIDTH [FLAG...]: a window cannot be as narrow as a phone, so the page gets a frame.
use() {
  { cat "$1" && printf '<script>%s\nrun("%s")</script>' "$(<"$SOURCE/tests/tools/report_driver.js")" "$2"; } >driven.html
  printf '<iframe src="driven.html" width="%s" height="600"></iframe><script>onmessage = (m) => (document.body.textContent = m.data)</script>' "$3" >frame.html
  exits 0 open_page frame.html --virtual-time-budget=60000 "${@:4}"
  prints 'all checks ran'
  never_prints 'WRONG'
}

use real.html real 375
use job.html job 1200
use failed.html back 1200
use page.html large 1200
prints 'background rgb\(255, 255, 255\)'
for width in 375 768 1280; do use failed.html failed $width; done
use failed.html failed 375 --blink-settings=preferredColorScheme=0
prints 'background rgb\(18, 22, 28\)'
exits 0 open_page pinned.html
prints 'Filtered: only pinned memory'
exits 0 open_page empty.html
prints 'events 0 to'
