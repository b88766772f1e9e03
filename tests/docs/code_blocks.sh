#!/usr/bin/env bash
# code_blocks.sh COMPILER compiles every ```cpp block of README.md and docs/*.md.
#
# A block with `int main` is a whole program. Any other is statements, which may use what the
# prelude below declares, and a `st5800::Client archive` from an outer scope.
# shellcheck source=tests/support/script.sh
. "$(dirname "$0")/../support/script.sh"
cd "$source"
shopt -s nullglob

statements=$work/statements.cpp
{
  (cd include && printf '#include <%s>\n' st5800/*.hpp algorithm iostream vector)
  echo 'using namespace std::chrono_literals;'
} >"$statements"

awk -v work="$work" -v statements="$statements" '
  /^ *```(cpp|c\+\+) *$/ { code = "#line " FNR + 1 " \"" FILENAME "\"\n"; blocks++; next }
  code == "" { next }
  !/^ *```/ { code = code $0 "\n"; next }
  code ~ /int main/ { printf "%s", code >(work "/program_" blocks ".cpp"); code = ""; next }
  { print "void block_" blocks "(st5800::Client archive) {{\n" code "}}" >>statements; code = "" }
  END { print blocks + 0 " blocks"; exit blocks == 0 || code != "" }
' ./*.md docs/*.md || fail "there are no blocks, or the last is not closed"

read -ra spdlog <<<"$(pkg-config --cflags spdlog)"
"$1" -std=c++20 -fsyntax-only -Wall -Wno-unused -Werror -Iinclude "${spdlog[@]}" "$work"/*.cpp
