#!/usr/bin/env bash
# one_copy.sh SDK FILE... checks that no FILE has a copy of a function that the shared SDK exports.
# shellcheck source=tests/support/script.sh
. "$(dirname "$0")/../support/script.sh"

functions() { nm --defined-only "$@" | awk '$2 == "T" || $2 == "t" { print $3 }' | sort -u; }

functions --dynamic "$1" >"$work/exported"
[[ -s $work/exported ]] || fail "$1 exports nothing"
for file in "${@:2}"; do
  copies=$(functions "$file" | comm -12 - "$work/exported" | c++filt)
  [[ -z $copies ]] || fail "$file has its own:"$'\n'"$copies"
done
