#!/usr/bin/env bash
# Archives the project's own headers in a mock cell, corrects a record, and fetches them back
# through a failover. `./dev demo` runs it. It needs st5800 and st5800-cell in PATH.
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
export XDG_STATE_HOME=$work/state

explain() { printf '\n# %s\n' "$*"; }

# Shows a command, then runs it.
run() {
  printf '$ %s\n' "$1"
  eval "$1"
}

explain "Start a mock cell. It will fail over when it is first asked for data."
mkfifo "$work/output"
start='st5800-cell --port 0 --fault not_ready,operation=retrieve,count=3'
echo "\$ $start &"
$start >"$work/output" &
cell=$!
exec 3<"$work/output"
read -r greeting <&3
echo "$greeting"
run "export ST5800_CELL=${greeting#listening on }"

explain "Archive the SDK's headers, and a file with a title. The cell names each with an OID."
run 'st5800 ingest include/st5800 --prefix headers >/dev/null'
run 'OID=$(st5800 put LICENSE -m dc.title="MTI licence")'

explain "Find the largest."
run "st5800 query 'file.path LIKE ?' -p 'headers/%' -s file.name --sort system.object_size:desc --limit 3"

explain "A record never changes, so correcting that title makes a second version."
run 'OID=$(st5800 annotate $OID -m dc.title="MIT licence")'
run 'st5800 history $OID'
run "st5800 query 'dc.title IS NOT NULL' --current -s dc.title"

explain "Fetch the file. The tool waits for the failover to end."
run 'st5800 get $OID | cmp - LICENSE'

explain "Fetch the headers too, and compare them with the originals."
run 'st5800 get --path headers --to "$work/headers"'
run 'diff -r include/st5800 "$work/headers"'

explain "Every file came back intact. The cell and its data are now removed."
