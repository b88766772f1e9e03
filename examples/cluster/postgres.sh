#!/usr/bin/env bash
# postgres.sh DIRECTORY PORT runs a PostgreSQL for trials, on loopback, until it gets SIGINT.
# The user st5800 needs no password, and has the database archive.
set -euo pipefail

data=$1
port=$2
for programs in /usr/lib/postgresql/*/bin; do PATH=$programs:$PATH; done
mkdir -p "$data"
cd "$data"
as_owner=()
if ((EUID == 0)); then # PostgreSQL refuses to run as root.
  chown postgres .
  as_owner=(setpriv --reuid postgres --regid postgres --clear-groups)
fi

if [[ ! -f PG_VERSION ]]; then
  "${as_owner[@]}" initdb --no-sync -D . -U st5800 --auth trust --encoding UTF8 --locale C >/dev/null
  "${as_owner[@]}" postgres --single -D . postgres <<<'CREATE DATABASE archive' >/dev/null
fi
exec "${as_owner[@]}" postgres -D . -h 127.0.0.1 -p "$port" -k ''
