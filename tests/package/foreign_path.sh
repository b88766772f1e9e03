#!/usr/bin/env bash
# foreign_path.sh PREFIX_PATH checks that the build uses an environment on PATH only if it is named.
# shellcheck source=tests/support/script.sh
. "$(dirname "$0")/../support/script.sh"

package=$work/env/share/cmake/nlohmann_json
mkdir -p "$work/env/bin" "$package"
echo 'message(FATAL_ERROR "foreign package")' >"$package/nlohmann_jsonConfig.cmake"
ln -s "$(command -v pkg-config)" "$work/env/bin"
export PATH=$work/env/bin:$PATH

cmake -S "$source" -B "$work/unnamed" -DCMAKE_PREFIX_PATH="$1"
! grep -F "$work/env" "$work/unnamed/CMakeCache.txt" || fail "the build took that from PATH"
cmake -S "$source" -B "$work/named" -DCMAKE_PREFIX_PATH="$work/env;$1" 2>"$work/errors" || true
grep -q 'foreign package' "$work/errors" || fail "a named prefix was not used"
