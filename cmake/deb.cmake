# `cpack` makes one Debian package of everything that is installed.

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The st5800 authors" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
  "Libraries, headers and programs that store, find and fetch objects in a
StorageTek 5800 (Honeycomb) archive.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# dpkg-shlibdeps finds what the binaries need. These are for the CMake and pkg-config files.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(development libspdlog-dev)
if(NOT BUILD_SHARED_LIBS)
  list(APPEND development "libcurl4-openssl-dev | libcurl-dev" libexpat1-dev libssl-dev)
  if(TARGET st5800_bulk)
    list(APPEND development libcsv-dev libicu-dev libsqlite3-dev libzip-dev libzstd-dev)
  endif()
  if(TARGET st5800_mock)
    list(APPEND development libcpp-httplib-dev libicu-dev libsqlite3-dev pkg-config)
  endif()
  list(REMOVE_DUPLICATES development)
endif()
list(JOIN development ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)
