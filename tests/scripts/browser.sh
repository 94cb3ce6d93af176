# shellcheck shell=bash
# open_page FILE [FLAG...] prints a page as headless Chromium has it once its scripts have run.
browser=${CHROMIUM:-$(command -v chromium chromium-browser google-chrome | head -n 1 || true)}

open_page() {
  local page=$1 flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --user-data-dir="$PWD/profile" "--window-size=1280,1000")
  shift
  ((EUID != 0)) || flags+=(--no-sandbox)
  "$browser" "${flags[@]}" "$@" --dump-dom "file://$PWD/$page" 2>/dev/null | grep -v '^<script id="data"'
}
