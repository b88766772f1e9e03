#!/usr/bin/env bash
# run.sh [COMMAND...] starts PostgreSQL, MinIO, three nodes and HAProxy on loopback. It stops them
# when COMMAND ends, or else on Ctrl-C. st5800-cell, minio and haproxy must be in PATH.
#
# CLUSTER_PORT  The hive's first port (8080). The cluster takes ports up to 41 above it.
# CLUSTER_DIR   Where to keep everything (a temporary directory).
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
port=${CLUSTER_PORT:-8080}
work=${CLUSTER_DIR:-$(mktemp -d)}
started=()

fail() {
  printf 'cluster: %s\n' "$*" >&2
  exit 1
}

stop() {
  trap '' INT TERM HUP
  local i
  for ((i = ${#started[@]} - 1; i >= 0; i--)); do
    kill -INT "${started[i]}" 2>/dev/null && wait "${started[i]}" || true
  done
  [[ -n ${CLUSTER_DIR:-} ]] || rm -rf "$work"
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

listens() { (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }
answers() { curl -fs --noproxy '*' -o /dev/null "http://127.0.0.1:$1"; }

# start NAME COMMAND...: in a session of its own, so that Ctrl-C reaches only this script.
start() {
  env --default-signal setsid "${@:2}" >>"$work/$1.log" 2>&1 &
  started+=($!)
}

# await NAME TEST...
await() {
  local deadline=$((SECONDS + 60))
  until "${@:2}"; do
    if ((SECONDS > deadline)) || ! kill -0 "${started[-1]}" 2>/dev/null; then
      fail "$1 did not start:"$'\n'"$(tail -n 5 "$work/$1.log")"
    fi
    sleep 0.1
  done
}

[[ $port =~ ^[1-9][0-9]{0,4}$ ]] && ((port < 65495)) || fail "CLUSTER_PORT must be from 1 to 65494"
for offset in {0..9} 10 20 30 40 41; do
  ! listens $((port + offset)) || fail "port $((port + offset)) is in use; set CLUSTER_PORT"
done
mkdir -p "$work"
work=$(realpath "$work")
chmod go+x "$work"

# Nothing of the caller's may lead these programs to another database or store.
unset "${!PG@}" "${!AWS_@}"
export AWS_ACCESS_KEY_ID=st5800 AWS_SECRET_ACCESS_KEY=only-for-trials
export POSTGRES=postgresql://st5800@127.0.0.1:$((port + 40))/archive
export S3=http://127.0.0.1:$((port + 41))/archive
export ST5800_CELL=127.0.0.1:$port
# A hive that is adopted for a trial must not take over the catalogue of the real one.
export XDG_STATE_HOME=$work/state

start postgres "$here/postgres.sh" "$work/postgres" $((port + 40))
await postgres pg_isready -q -d "$POSTGRES"
start s3 "$here/s3.sh" "$work/s3" $((port + 41))
await s3 answers $((port + 41))/minio/health/cluster

for node in 1 2 3; do
  start "node$node" st5800-cell --postgres "$POSTGRES" --s3 "$S3" --port $((port + 10 * node)) \
    --advertise "$ST5800_CELL" --drain 1s --request-log -
  await "node$node" answers $((port + 10 * node))/health
done

LISTEN=127.0.0.1:$port-$((port + 9)) CLIENTS=127.0.0.0/8 \
  NODE1=127.0.0.1:+10 NODE2=127.0.0.1:+20 NODE3=127.0.0.1:+30 \
  HEALTH1=$((port + 10)) HEALTH2=$((port + 20)) HEALTH3=$((port + 30)) \
  start haproxy haproxy -f "$here/haproxy.cfg"
await haproxy answers "$port/health"

if (($# > 0)); then
  "$@"
  exit
fi
cat <<END
The cluster is up, with its logs in $work. Ctrl-C stops it. In another shell:

  export ST5800_CELL=$ST5800_CELL XDG_STATE_HOME=$XDG_STATE_HOME
  export AWS_ACCESS_KEY_ID=$AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY=$AWS_SECRET_ACCESS_KEY
  st5800 status
  st5800-cell adopt --from OLD --postgres $POSTGRES --s3 $S3
END
wait
