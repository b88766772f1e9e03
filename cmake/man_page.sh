#!/usr/bin/env bash
# man_page.sh PROGRAM OUTPUT writes a man page from the --help of a program and of its commands.
set -euo pipefail

program=$1
output=$2
name=${program##*/}

# commands [COMMAND...] lists the commands below this one, at any depth.
commands() {
  local command
  "$program" "$@" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' |
    while read -r command; do
      echo "$@" "$command"
      commands "$@" "$command"
    done
}

# describe [COMMAND...] turns one help text into roff. A command leaves out the shared options.
describe() {
  "$program" "$@" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" |
    awk -v name="$name" -v command="$*" '
      function end_section() { if (section == "Examples") print ".EE"; section = "" }
      function heading(text) { if (command == "") print ".SH " toupper(text); else print ".PP" }

      NR == 1 {
        summary = $0
        if (command != "") { print ".SS " name " " command; next }
        sub(/\. .*/, "")
        print ".SH NAME\n" name " \\- " $0
        next
      }
      sub(/^Usage: /, "") {
        heading("Synopsis"); print ".B " $0
        heading("Description"); print summary (summary ~ /\.$/ ? "" : ".")
        next
      }
      /^[A-Z][a-z ]*:$/ {
        end_section()
        section = substr($0, 1, length($0) - 1)
        hidden = section == "Global options" || (command != "" && section == "Commands")
        if (!hidden && (command == "" || section == "Examples")) heading(section)
        if (section == "Examples") print ".EX"
        next
      }
      /^$/ { end_section(); paragraph = 0; next }
      section == "Examples" { print "\\&" substr($0, 3); next }
      section == "" { if (!paragraph++) print ".PP"; print "\\&" $0; next }
      hidden || (command != "" && /^  \\-h,/) { next }
      sub(/^   +/, "") { print "\\&" $0; next }
      {
        split(substr($0, 3), columns, /  +/)
        sub(/,/, ", ", columns[1])
        print ".TP\n.B " columns[1]
        if (columns[2] != "") print "\\&" columns[2]
      }
      END { end_section() }'
}

version=$("$program" --version)
all_commands=$(commands)
{
  echo ".TH ${name^^} 1 \"\" \"$version\" \"User Commands\""
  describe
  if [[ -n $all_commands ]]; then
    echo '.SH "EACH COMMAND"'
    while read -ra words; do describe "${words[@]}"; done <<<"$all_commands"
  fi
  echo '.SH "SEE ALSO"'
  echo 'The full manual is installed in'
  echo '.IR share/doc/st5800 .'
} >"$output.new"
mv "$output.new" "$output"
