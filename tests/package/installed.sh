#!/usr/bin/env bash
# installed.sh prefix|deb BUILD installs a finished build, shared or static, in a temporary
# directory, and uses it from outside.
# shellcheck source=tests/support/script.sh
. "$(dirname "$0")/../support/script.sh"

way=$1
build=$(cd "$2" && pwd)
app=$source/tests/package/app
export CMAKE_GENERATOR=Ninja
unset LD_LIBRARY_PATH

is_shared() { [[ -e $libraries/libst5800.so ]]; }

# use_prefix DIRECTORY
use_prefix() {
  prefix=$1
  libraries=$(dirname "$(find "$prefix" -name pkgconfig)")
  export CMAKE_PREFIX_PATH=$prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  export PKG_CONFIG_PATH=$libraries/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  export PATH=$prefix/bin:$PATH
  start_cell "$prefix/bin/st5800-cell" --schema "$prefix/share/st5800/schemas/archive.xml"
}

run_app() {
  quietly "$@" "$cell"
  shows '^found hello$' '^caught not_found$' '\[app\] \[debug\]'
}

run_c_app() {
  quietly "$@" "${cell%:*}" "${cell##*:}" <<<"from $1"
  shows "^from $1$"
}

the_programs_find_their_libraries() {
  quietly "$prefix/bin/st5800" --cell "$cell" schema
  shows 'dc\.title'
  quietly ldd "$prefix"/bin/*
  lacks "$build|not found"
}

no_file_names_the_source_or_the_first_prefix() {
  output=$(cat "$libraries"/pkgconfig/* "$libraries"/cmake/st5800/*)
  lacks "$source|$build|$work"
}

libraries_have_versions_and_export_only_the_api() {
  local name
  for name in st5800 st5800-bulk st5800-mock; do
    quietly readelf --dynamic "$libraries/lib$name.so"
    shows "SONAME.*\[lib$name\.so\.1\.1\]"
    quietly nm --dynamic --defined-only --demangle --format=just-symbols "$libraries/lib$name.so"
    shows '^st5800::'
    # Only the names: a parameter may well be of the standard library.
    output=$(sed -E 's/\(.*//; s/^(typeinfo( name)?|vtable) for //' <<<"$output")
    lacks '^(std|fmt|spdlog)::| (std|fmt|spdlog)::[a-z_]+<'
    # Bulk shares the SDK's worker pool and heartbeat.
    output=$(grep -Ev '^st5800::detail::(workers|Task|Heartbeat)::\W?\w+$' <<<"$output")
    lacks '^st5800::detail::|::Impl::'
  done
}

find_package_gives_the_sdk_alone() {
  local package absent=(ICU SQLite3) flags=()
  if is_shared; then absent+=(CURL EXPAT OpenSSL); fi
  for package in "${absent[@]}"; do flags+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON"); done
  quietly cmake -S "$app" -B "$work/app" "${flags[@]}"
  quietly cmake --build "$work/app"
  run_app "$work/app/app"
}

find_package_gives_the_other_components() {
  quietly cmake "$work/app" -U 'CMAKE_DISABLE_*' -DCOMPONENTS='bulk;mock;OPTIONAL_COMPONENTS;tape'
  quietly cmake --build "$work/app"
  quietly "$work/app/parts"
  shows '^counted 5 bytes$' '^mock threw invalid_argument$' '^bulk threw invalid_argument$'

  local configure=(cmake -S "$source/tests/package/c_app" -B "$work/c_app")
  if is_shared; then
    quietly "${configure[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_spdlog=ON
  else
    refused "${configure[@]}"
    shows 'Add CXX to the languages'
    quietly "${configure[@]}" -DOTHER_LANGUAGES=CXX
  fi
  quietly cmake --build "$work/c_app"
  run_c_app "$work/c_app/relinked"
}

find_package_says_what_is_missing() {
  refused cmake "$work/app" -DCOMPONENTS=tape
  shows "'tape' does not exist. The components are sdk, bulk, mock and honeycomb"
  refused cmake "$work/app" -DCOMPONENTS=sdk -DCMAKE_DISABLE_FIND_PACKAGE_spdlog=ON
  shows "'sdk' needs spdlog"
}

# shellcheck disable=SC2046,SC2086  # Flags are split into words.
pkg_config_gives_both_libraries() {
  local static rpath=-Wl,-rpath,$libraries
  quietly "${CXX:-c++}" -std=c++20 -c "$app/round_trip.cpp" -o "$work/round_trip.o" \
    $(pkg-config --cflags st5800)
  for static in '' --static; do
    quietly "${CXX:-c++}" "$app/main.cpp" "$work/round_trip.o" -o "$work/pc$static" "$rpath" \
      $(pkg-config $static --libs st5800)
    run_app "$work/pc$static"
    quietly "${CC:-cc}" "$source/examples/relinked.c" -o "$work/c$static" "$rpath" \
      $(pkg-config $static --cflags --libs honeycomb)
    run_c_app "$work/c$static"
  done
}

man_pages_describe_commands_and_flags() {
  output=$(<"$prefix/share/man/man1/st5800.1")
  shows '^\.B \\-\\-cell ADDRESS$' '^\.SS st5800 schema check$' '^\.B \\-p, \\-\\-param VALUE$'
  output=$(<"$prefix/share/man/man1/st5800-cell.1")
  shows '^\.B \\-\\-port N$' '^\.SH EXAMPLES$'
}

# completes CHOICES WORD... where the cursor is after the last word.
completes() {
  local COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2)) COMPREPLY
  # shellcheck source=cmake/completion.bash
  . "$prefix/share/bash-completion/completions/$2"
  _st5800 "$2" "${*: -1}"
  [[ ${COMPREPLY[*]} == "$1" ]] || fail "'${*:2}' completes to '${COMPREPLY[*]}', not '$1'"
}

bash_completes_commands_and_flags() {
  completes 'query' st5800 qu
  completes 'check' st5800 schema ''
  completes '--param --page-size' st5800 query --pa
  completes '--query' st5800 --cell query schema check --qu
  completes '' st5800 --cell qu
  completes '' st5800 put ''
  completes '--quirks' st5800-cell --port 0 --qui
}

the_deb_names_its_dependencies() {
  quietly dpkg-deb --field "$work"/*.deb Depends
  shows libspdlog-dev 'libspdlog1' libcurl4 libexpat1 libssl3 libsqlite3 libicu libcsv \
    libzip libzstd libcpp-httplib 'libstdc\+\+6'
  lacks 'st5800'
}

if [[ $way == deb ]]; then
  quietly cpack --config "$build/CPackConfig.cmake" -B "$work"
  quietly dpkg-deb --extract "$work"/*.deb "$work/root"
  use_prefix "$work/root/usr"
  checks=(the_deb_names_its_dependencies the_programs_find_their_libraries
    find_package_gives_the_sdk_alone)
else
  quietly cmake --install "$build" --prefix "$work/first"
  mv "$work/first" "$work/moved"
  use_prefix "$work/moved"
  checks=(the_programs_find_their_libraries no_file_names_the_source_or_the_first_prefix
    man_pages_describe_commands_and_flags bash_completes_commands_and_flags
    find_package_gives_the_sdk_alone find_package_gives_the_other_components
    find_package_says_what_is_missing pkg_config_gives_both_libraries)
  if is_shared; then checks+=(libraries_have_versions_and_export_only_the_api); fi
fi
for check in "${checks[@]}"; do
  "$check"
  echo "ok: ${check//_/ }"
done
