# Installs the parts that are built. Nothing installed names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(generated ${PROJECT_BINARY_DIR}/package)
set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/st5800)

# Lets the installed target, in `directory`, find the project's libraries and their dependencies.
function(st5800_find_libraries_from target directory)
  if(BUILD_SHARED_LIBS)
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${directory}
      OUTPUT_VARIABLE libraries)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${libraries})
  endif()
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# Libraries. Each has a targets file of its own, so that find_package() loads only what is asked.

set(components)
foreach(component sdk bulk mock honeycomb)
  if(NOT TARGET st5800_${component})
    continue()
  endif()
  list(APPEND components ${component})
  st5800_find_libraries_from(st5800_${component} ${CMAKE_INSTALL_FULL_LIBDIR})
  install(TARGETS st5800_${component} EXPORT st5800-${component}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT st5800-${component} FILE st5800-${component}-targets.cmake
    NAMESPACE st5800:: DESTINATION ${config_directory})
endforeach()

# Headers. One belongs to the SDK unless it opens the namespace of another part.

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/st5800/*.hpp)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  set(component sdk)
  if(text MATCHES "\nnamespace st5800::(bulk|mock) ")
    set(component ${CMAKE_MATCH_1})
  endif()
  if(component IN_LIST components)
    install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/st5800)
  endif()
endforeach()
if(TARGET st5800_honeycomb)
  install(DIRECTORY include/honeycomb TYPE INCLUDE)
  target_include_directories(st5800_honeycomb INTERFACE
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/honeycomb>)
endif()

# The CMake package.

get_directory_property(spdlog_version DIRECTORY sdk DEFINITION spdlog_VERSION)
if(spdlog_version MATCHES "^([0-9]+)\\.([0-9]+)")  # Its ABI changes with each minor release.
  math(EXPR next "${CMAKE_MATCH_2} + 1")
  set(spdlog_range "${CMAKE_MATCH_0}...<${CMAKE_MATCH_1}.${next}")
endif()
if(TARGET st5800_mock)
  get_directory_property(httplib_target DIRECTORY mock-server DEFINITION httplib_target)
endif()
configure_file(cmake/st5800-config.cmake.in ${generated}/st5800-config.cmake @ONLY)
write_basic_package_version_file(${generated}/st5800-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/st5800-config.cmake ${generated}/st5800-config-version.cmake
  DESTINATION ${config_directory})

# pkg-config. A prefix with only static libraries needs their dependencies with or without --static,
# and one with only shared libraries needs them in neither case.

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_to_includes)

function(st5800_install_pc name)
  cmake_parse_arguments(pc "" "DESCRIPTION;CFLAGS;REQUIRES;STATIC_REQUIRES;STATIC_LIBS" "" ${ARGN})
  if(BUILD_SHARED_LIBS)
    set(pc_STATIC_REQUIRES)
    set(pc_STATIC_LIBS)
  endif()
  configure_file(cmake/library.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# What a C compiler leaves out when it links C++.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM cxx_runtime ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
list(JOIN cxx_runtime " -l" cxx_runtime)

st5800_install_pc(st5800
  DESCRIPTION "${PROJECT_DESCRIPTION}"
  REQUIRES spdlog
  STATIC_REQUIRES "libcurl expat libcrypto"
  STATIC_LIBS "-l${cxx_runtime} -pthread")
if(TARGET st5800_honeycomb)
  st5800_install_pc(honeycomb
    DESCRIPTION "The C API of Sun StorageTek 5800 object archives"
    CFLAGS [[-I${includedir}/honeycomb]]
    STATIC_REQUIRES st5800)
endif()

# Programs. Man pages and completion both come from --help.

add_custom_target(st5800_manuals ALL)
function(st5800_install_program target name)
  if(NOT TARGET ${target})
    return()
  endif()
  st5800_find_libraries_from(${target} ${CMAKE_INSTALL_FULL_BINDIR})
  install(TARGETS ${target})
  install(FILES cmake/completion.bash RENAME ${name}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  set(script ${PROJECT_SOURCE_DIR}/cmake/man_page.sh)
  add_custom_command(OUTPUT ${generated}/${name}.1
    COMMAND ${script} $<TARGET_FILE:${target}> ${generated}/${name}.1
    DEPENDS ${target} ${script} VERBATIM)
  target_sources(st5800_manuals PRIVATE ${generated}/${name}.1)
  install(FILES ${generated}/${name}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endfunction()
st5800_install_program(st5800_cli st5800)
st5800_install_program(st5800-cell st5800-cell)

install(FILES sdk/schema/archive.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/st5800/schemas)
install(FILES examples/haproxy.cfg DESTINATION ${CMAKE_INSTALL_DATADIR}/st5800)
install(FILES examples/cluster/haproxy.cfg DESTINATION ${CMAKE_INSTALL_DATADIR}/st5800/cluster)
install(DIRECTORY docs/ TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/deb.cmake)
endif()
