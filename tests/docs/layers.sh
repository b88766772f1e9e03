#!/usr/bin/env bash
# Checks that each folder includes only what the table in docs/architecture.md says that it uses.
# shellcheck source=tests/support/script.sh
. "$(dirname "$0")/../support/script.sh"
cd "$source"

for folder in sdk/*/ mock-server/ examples/; do
  folder=${folder%/}
  row=$(grep -m 1 "^| \`$folder\` |" docs/architecture.md) || fail "the table lacks $folder"
  uses=$(cut -d '|' -f 4 <<<"$row")
  while read -r used; do
    [[ $used == "$folder" || $used == sdk/support || $uses =~ \ ${used#sdk/}[,\ ] ]] ||
      fail "$folder may not include $used:"$'\n'"$(grep -rn "#include \"$used/" "$folder")"
  done < <(grep -rhoP '#include "\K(sdk/\w+|[\w-]+)(?=/)' "$folder" | sort -u)
done
