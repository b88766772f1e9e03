# Bash completion for st5800 and st5800-cell. It asks the program's --help what can come next.

# _st5800_commands HELP
_st5800_commands() { sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$1"; }

# _st5800_takes_value HELP WORD
_st5800_takes_value() { [[ $2 =~ ^-[a-z-]+$ && $1 =~ $'\n  '(-.,)?"$2"(,[a-z-]+)?' '[A-Z] ]]; }

_st5800() {
  local program=("${1/#\~\//$HOME/}") current=$2 help word choices value_is_next=
  COMPREPLY=()
  help=$("${program[@]}" --help 2>/dev/null) || return 0
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ -n $value_is_next ]]; then
      [[ $word == = ]] || value_is_next=
    elif _st5800_takes_value "$help" "$word"; then
      value_is_next=yes
    elif _st5800_commands "$help" | grep -qxF -e "$word"; then
      program+=("$word")
      help=$("${program[@]}" --help 2>/dev/null) || return 0
    fi
  done

  # With no choices, bash offers file names.
  if [[ -n $value_is_next ]]; then
    return 0
  elif [[ $current == -* ]]; then
    choices=$(sed -n 's/^  \(-.,\)\{0,1\}\(--[a-z0-9-]*\).*/\2/p' <<<"$help")
  else
    choices=$(_st5800_commands "$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _st5800 st5800 st5800-cell
