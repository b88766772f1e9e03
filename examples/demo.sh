#!/usr/bin/env bash
# Archives the project's own headers in a mock cell, finds them, and fetches them back.
# `./dev demo` runs it. It needs st5800 and st5800-cell in PATH.
# shellcheck disable=SC2016  # Commands are shown as written, and expanded when they run.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

work=$(mktemp -d)
cell=
clean_up() {
  if [[ -n $cell ]]; then
    kill "$cell" 2>/dev/null || true
    wait "$cell" || true
  fi
  rm -rf "$work"
}
trap clean_up EXIT

explain() { printf '\n# %s\n' "$*"; }

# Shows a command, then runs it.
run() {
  printf '$ %s\n' "$1"
  eval "$1"
}

explain "Start a mock cell on a free port."
mkfifo "$work/output"
echo '$ st5800-cell --port 0 --data "$work/cell" &'
st5800-cell --port 0 --data "$work/cell" >"$work/output" &
cell=$!
exec 3<"$work/output"
read -r greeting <&3
echo "$greeting"
run "export ST5800_CELL=${greeting#listening on }"
run 'st5800 status'

explain "Store a file with typed metadata. The cell names it with an OID."
run 'OID=$(st5800 put LICENSE -m file.name=LICENSE -m dc.title="MIT licence" -m dc.date=$(date +%F))'
run 'st5800 meta $OID'

explain "Store the SDK's public headers."
run 'for path in include/st5800/*.hpp; do
    st5800 put $path -m file.path=$path -m file.name=${path##*/} -m dc.type=header
  done | wc -l'

explain "Find the large ones."
run "st5800 query 'dc.type = ? AND system.object_size > ?' -p header -p 4000 \\
    -s file.name -s system.object_size"

explain "A cell takes 8000 bytes of values in a query. See what one costs."
run "st5800 explain \"dc.title LIKE 'MIT%' AND dc.date > ?\" -p 2008-06-10"

explain "Fetch every header back, and compare it with the original."
run "st5800 query \"dc.type = 'header'\" -s file.path --format csv >\"\$work/found.csv\""
run 'tail -n +2 "$work/found.csv" | while IFS=, read -r oid path; do
    st5800 get $oid "$work/${path##*/}"
  done'
run 'for path in include/st5800/*.hpp; do cmp $path "$work/${path##*/}"; done'
run 'st5800 get $OID | cmp - LICENSE'

explain "Every file came back intact. The cell and its data are now removed."
