find_package(ICU REQUIRED COMPONENTS uc)
find_package(SQLite3 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Debian has only a .pc file for cpp-httplib, and its flags decide the layout of the library's types.
# A CMake package comes first, so that CMAKE_PREFIX_PATH can choose another build.
find_package(httplib QUIET GLOBAL)
if(TARGET httplib::httplib)
  set(httplib_target httplib::httplib)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(cpp_httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
  set(httplib_target PkgConfig::cpp_httplib)
endif()

set(archive_schema ${PROJECT_SOURCE_DIR}/sdk/schema/archive.xml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${archive_schema})
file(READ ${archive_schema} archive_xml)
file(CONFIGURE OUTPUT archive_schema.inc @ONLY
  CONTENT "constexpr std::string_view archive_xml = R\"xml(@archive_xml@)xml\";\n")

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
st5800_library(mock st5800-mock cell.cpp simulated_clock.cpp ${sources})
st5800_link_internals(st5800_mock)
target_include_directories(st5800_mock PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(st5800_mock PRIVATE
  ${httplib_target} ICU::uc SQLite::SQLite3 Threads::Threads
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_executable(st5800-cell main.cpp)
st5800_compile_options(st5800-cell)
target_link_libraries(st5800-cell PRIVATE st5800::mock st5800_command_line)
