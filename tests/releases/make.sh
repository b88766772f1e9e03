#!/bin/bash
# Has an installed release write one of everything that later releases must still open.
# Usage: make.sh PREFIX OUTPUT.tar.gz
# shellcheck disable=SC2154  # start() sets variables by name.
set -euo pipefail

prefix=$(realpath "$1")
output=$(realpath -m "$2")
schemas=$(realpath "$(dirname "$0")/../../examples/schemas")

# Journals hold the path of their tree, so it is one that says nothing of this machine.
work=/tmp/st5800-release
mkdir "$work"
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT
mkdir "$work/files"
cd "$work/files"
export PATH=$prefix/bin:$PATH LD_LIBRARY_PATH=$prefix/lib XDG_STATE_HOME=$PWD/state

cat >../doc.xml <<'XML'
<metadataConfig>
  <schema>
    <namespace name="doc">
      <field name="where" type="char" length="200"/>
      <field name="text" type="string" length="64" indexed="true"/>
      <field name="count" type="long"/>
      <field name="ratio" type="double"/>
      <field name="blob" type="binary" length="8"/>
      <field name="day" type="date"/>
      <field name="hour" type="time"/>
      <field name="instant" type="timestamp"/>
      <field name="parent" type="objectid"/>
      <field name="note" type="string" length="100" queryable="false"/>
    </namespace>
  </schema>
  <tables>
    <table name="doc"><column name="doc.count"/><column name="doc.day"/></table>
  </tables>
</metadataConfig>
XML

cat >../positions.cpp <<'CPP'
#include <st5800/st5800.hpp>
#include <iostream>

int main(int, char** arguments) {
  const st5800::Query query{"system.object_size > ?", {0}};
  auto rows = st5800::Client{arguments[1]}.query(query.select({"system.object_size"}));
  for (const auto& row : rows) std::cout << to_string(row.id()) << ' ' << rows.position() << '\n';
}
CPP
c++ -std=c++20 -I"$prefix/include" ../positions.cpp -L"$prefix/lib" -lst5800 -o ../positions

# start NAME FLAG...: a mock that keeps its data in NAME/. Sets $NAME and $NAME_pid.
start() {
  mkfifo "../$1.out"
  st5800-cell --port 0 --data "$1" --schema "$schemas/archive.xml" --schema ../doc.xml "${@:2}" \
    >"../$1.out" &
  printf -v "$1_pid" %s $!
  exec {lines}<"../$1.out"
  read -r _ _ "$1" <&$lines
}

# interrupt FAULT ARGUMENT...: runs the tool, and kills it once FAULT has it waiting.
interrupt() {
  local faults=http://$ST5800_CELL/mock/faults id
  id=$(curl -sf -d "$1" "$faults" | jq .id)
  st5800 "${@:2}" --jobs 1 &
  until curl -sf "$faults" | jq -e ".[] | select(.id == $id and .fired > 0)" >/dev/null; do
    kill -0 $!
    sleep 0.1
  done
  sleep 1
  kill -KILL $!
  wait $! || true
  curl -sf -X DELETE "$faults" >/dev/null
}

start source --cells 2
start target
start mapped
export ST5800_CELL=$source
map=(--field file.path=doc.where --field file.name=)

mkdir -p tree/letters tree-mapped tree-unfinished expected
echo 'Dear Ada' >'tree/letters/café 100%.txt'
printf 'one\r\ntwo\r\n' >tree/dos.txt
head -c 70000 /dev/zero | tr '\0' x >tree/large.bin # Too large for the mock's database.
: >tree/empty
for name in a b c; do
  echo "mapped $name" >tree-mapped/$name.txt
  echo "unfinished $name" >tree-unfinished/$name.txt
done
st5800 ingest tree --journal ingest.db
st5800 ingest tree-mapped --journal ingest-mapped.db "${map[@]}"

deleted=$(echo deleted | st5800 put - -m dc.title=Deleted)
first=$(echo shared | st5800 put - -m dc.title=Shared)
st5800 annotate "$first" -m doc.where=Zürich -m 'doc.text=東京 <&> "x"' -m doc.count=-42 \
  -m doc.ratio=0.1 -m doc.blob=00ff10 -m doc.day=1912-04-10 -m doc.hour=23:40:00 \
  -m doc.instant=2007-11-05T08:15:30.250Z -m doc.parent="$first" -m doc.note=unsearchable

# The hive changes after this export, so that the report has something to find.
st5800 export bag-mapped "${map[@]}"
st5800 rm "$deleted"
echo "$deleted" >deleted.txt
echo late | st5800 put - -m dc.title=Late
st5800 verify --bag bag-mapped "${map[@]}" --report report.jsonl || [ $? = 6 ]

st5800 export bag
st5800 mirror --to "$target" --format csv >mirror.csv
st5800 mirror --to "$mapped" --format csv --journal mirror-mapped.db --field dc.title= \
  >mirror-mapped.csv

interrupt silence,operation=retrieve,skip=4 export bag-unfinished
interrupt silence,operation=retrieve,skip=4 export bag-unfinished-mapped "${map[@]}"
interrupt silence,operation=retrieve,skip=4 verify --journal verify.db
interrupt silence,operation=retrieve,skip=4 verify --journal verify-mapped.db "${map[@]}"
ST5800_CELL=$target interrupt stall_reply,operation=store,skip=1 \
  ingest tree-unfinished --journal ingest-unfinished.db

../positions "$source" >positions.txt
for id in $(st5800 query 'system.object_id IS NOT NULL'); do
  st5800 get "$id" "expected/$id"
  st5800 meta "$id" --format json >"expected/$id.json"
done

# One mock crashes, which leaves its objects in SQLite's log.
kill -TERM "$source_pid" "$mapped_pid"
kill -KILL "$target_pid"
wait
tar --create --gzip --format=pax --pax-option=delete=atime,delete=ctime --sort=name \
  --owner=0 --group=0 --numeric-owner --file "$output" .
