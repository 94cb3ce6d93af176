#!/usr/bin/env bash
# cistern report, in a real browser.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/lib.sh"
source "$SOURCE/tests/scripts/browser.sh"

# A million events, among which two blocks with hostile labels are never freed.
awk 'BEGIN {
  print "Action,Pointer,Size,Kind,Label,Place,Version"
  print "allocate,0x10000000,3145728,device,</script><img src=x onerror=alert(1)>,a.cpp:1,1"
  print "allocate,0x20000000,1048576,pinned,<!--<b>{{data}}\\xff,<b>.cpp:2,1"
  for (i = 0; i < 500100; i++) {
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

[[ -n $browser ]] || skip "Chromium is not installed"
printf '<script>%s</script>' "$(<"$SOURCE/tests/scripts/report_driver.js")" >>page.html
exits 0 open_page page.html
prints 'result: blocks drawn true' 'result: zoomed true' 'result: tip true' 'result: reset true' 'result: injected 0' \
  'result: background rgb\(255, 255, 255\)' '>1,000,002<' 'Never freed</dt><dd[^>]*>4 MiB' 'Smallest budget, slabs</dt><dd[^>]*>[0-9.]+ MiB' \
  '>&lt;/script&gt;&lt;img src=x onerror=alert\(1\)&gt;</td><td[^>]*>a.cpp:1<'
grep -Eo 'result: frame [0-9]+ ms' output
exits 0 open_page page.html --blink-settings=preferredColorScheme=0
prints 'result: background rgb\(18, 22, 28\)'
exits 0 open_page empty.html
prints 'events 0 to'
