# shellcheck shell=bash disable=SC2034  # The variables are for the scripts that source this one.
# For tests that are scripts. Gives them $source, a temporary directory $work, and these functions.
set -euo pipefail

source=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
cell_process=

clean_up() {
  if [[ -n $cell_process ]]; then
    kill "$cell_process" || true
    wait "$cell_process" || true
  fi
  rm -rf "$work"
}
trap clean_up EXIT

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

# start_cell PROGRAM [FLAG...] runs st5800-cell until the script ends, and sets $cell to HOST:PORT.
start_cell() {
  local greeting
  mkfifo "$work/greeting"
  "$@" --port 0 >"$work/greeting" &
  cell_process=$!
  read -r greeting <"$work/greeting" || fail "$1 did not start"
  cell=${greeting#listening on }
}

# quietly COMMAND... must succeed. It keeps the command's output in $output.
quietly() { output=$("$@" 2>&1) || fail "$* exited with $?:"$'\n'"$output"; }

# refused COMMAND... must fail. It keeps the command's output in $output, as one line.
refused() {
  if output=$("$@" 2>&1); then fail "$* succeeded:"$'\n'"$output"; fi
  output=$(tr -s ' \n' ' ' <<<"$output")
}

# shows REGEX... checks that each matches a line of $output, and lacks REGEX that it matches none.
shows() {
  local pattern
  for pattern; do
    grep -qE -e "$pattern" <<<"$output" || fail "nothing matches '$pattern' in:"$'\n'"$output"
  done
}
lacks() { ! grep -E -e "$1" <<<"$output" || fail "the lines above match '$1'"; }
