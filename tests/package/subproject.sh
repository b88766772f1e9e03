#!/usr/bin/env bash
# subproject.sh BUILD DIRECTORY builds an application in DIRECTORY that fetches the SDK from git,
# and runs it against the mock of the finished BUILD. DIRECTORY is replaced. Its name is fixed so
# that a compiler cache can help.
# shellcheck source=tests/support/script.sh
. "$(dirname "$0")/../support/script.sh"

parent=$2
[[ ! -e $parent || -e $parent/CMakeCache.txt ]] || fail "$parent is not a build directory"
rm -rf "$parent"
start_cell "$1/bin/st5800-cell"

# The repository holds the files as they are now, committed or not.
git=(git -C "$source" --git-dir="$work/st5800.git" --work-tree=. -c user.name=test -c user.email=)
quietly git init --bare --initial-branch=main "$work/st5800.git"
quietly "${git[@]}" add --all
quietly "${git[@]}" commit --no-gpg-sign --message=Snapshot

absent=()
for package in CLI11 GTest ICU SQLite3 httplib nlohmann_json; do
  absent+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON")
done
quietly cmake -S "$source/tests/package/app" -B "$parent" -G Ninja "${absent[@]}" \
  -DGIT_URL="file://$work/st5800.git" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DST5800_WERROR=ON
quietly cmake --build "$parent"
quietly "$parent/app" "$cell"
shows '^found hello$' '^caught not_found$' '\[app\] \[debug\]'
echo "ok: a parent links the SDK into a shared library, with only the SDK's dependencies"

quietly find "$parent/_deps/st5800-build" -type f \( -name 'lib*' -o -executable \) -printf '%f\n'
[[ $output == libst5800.a ]] || fail "the subproject built:"$'\n'"$output"
echo "ok: only the SDK is built"

quietly grep '"command".*round_trip\.cpp' "$parent/compile_commands.json"
lacks ' -(W|O|fvisibility|DNDEBUG)'
output=$(<"$parent/CMakeCache.txt")
shows '^CMAKE_BUILD_TYPE:STRING=$'
lacks '^(BUILD_SHARED_LIBS|CMAKE_INSTALL_LIBDIR|CPACK_)'
quietly cmake --install "$parent" --prefix "$work/prefix"
[[ ! -e $work/prefix ]] || fail "the subproject installed:"$'\n'"$output"
echo "ok: the parent gets no flags, build type or install rules"

# The objects are the same, so this compiles nothing.
quietly cmake "$parent" -DST5800_INSTALL=ON
quietly cmake --build "$parent"
quietly cmake --install "$parent" --prefix "$work/prefix"
shows 'client\.hpp' 'libst5800\.a' 'st5800\.pc'
lacks '(bulk|mock|sheet|stats)\.hpp|honeycomb|/bin/'
refused cmake -S "$source/tests/package/app" -B "$work/app" -G Ninja \
  -DCMAKE_PREFIX_PATH="$work/prefix" -DCOMPONENTS=mock
shows "'mock' is not installed. Build st5800 with -DST5800_BUILD_MOCK=ON"
echo "ok: when asked, it installs the SDK and nothing of the other parts"
