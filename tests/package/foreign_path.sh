#!/usr/bin/env bash
# foreign_path.sh SOURCE PREFIX_PATH checks that an environment on PATH gives the build its
# programs, but its packages only when it is named.
# shellcheck source=tests/support/script.sh
. "$(dirname "$0")/../support/script.sh"

package=$work/env/share/cmake/nlohmann_json
mkdir -p "$work/env/bin" "$package"
echo 'message(FATAL_ERROR "foreign package")' >"$package/nlohmann_jsonConfig.cmake"
ln -s "$(command -v pkg-config)" "$work/env/bin"
export PATH=$work/env/bin:$PATH

cmake -S "$1" -B "$work/unnamed" -DCMAKE_PREFIX_PATH="$2"
! grep PKG_CONFIG_EXECUTABLE:FILEPATH "$work/unnamed/CMakeCache.txt" | grep -vF "$work/env/bin" ||
  fail "a program was not taken from PATH"
cmake -S "$1" -B "$work/named" -DCMAKE_PREFIX_PATH="$work/env;$2" 2>"$work/errors" || true
grep -q 'foreign package' "$work/errors" || fail "a named prefix was not used"
