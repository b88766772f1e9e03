#!/usr/bin/env bash
# examples.sh BUILD runs each program of examples/ and checks what it prints.
# shellcheck source=tests/support/script.sh
. "$(dirname "$0")/../support/script.sh"

examples=$1/examples
oid='[0-9a-f]{60}'
start_cell "$1/bin/st5800-cell"

quietly "$examples/quick_start" "$cell"
shows "^stored 26 bytes as $oid$" "^$oid: Fog until noon, then fair.$"

quietly "$examples/query_budget" "$cell"
shows 'requests: 1$' 'requests: 6$' 'requests: 0$' 'refused: .*limit is 8000'
[[ $(grep -c "O'Brien's quay" <<<"$output") == 2 ]] || fail "two queries must match:"$'\n'"$output"

quietly "$examples/failover"
shows '^320 of 320 objects' '^320 records' '^[1-9][0-9]+ retries' '^([1-4]?[0-9]|50) requests'

quietly "$examples/prometheus" "$cell" "$work/st5800.prom"
shows '^stored 200 objects$'
quietly cat "$work/st5800.prom"
shows '^st5800_attempts_total\{operation="store",cell="http://[0-9.:]+",node="hcb1[0-9. ]+",outcome="ok"\} [1-9]' \
  '^st5800_latency_seconds_bucket\{operation="store",le="\+Inf"\} 200$' \
  '^st5800_latency_seconds_count\{operation="store"\} 200$'

quietly "$examples/test_with_mock"
shows '^ok: the note is stored exactly once$'

quietly "$examples/relinked" "${cell%:*}" "${cell##*:}" <<<"hello"
shows "^stored 6 bytes as $oid$" '^hello$'

PATH=$1/bin:$PATH quietly "$source/examples/demo.sh"
shows "^$oid +MIT licence" 'attempt 3 to retrieve .* retrying' '^# Every file came back intact'
