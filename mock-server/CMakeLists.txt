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

# Writes NAME.inc, which defines NAME as the text of a file.
function(st5800_embed name path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  file(CONFIGURE OUTPUT ${name}.inc @ONLY
    CONTENT "constexpr std::string_view @name@ = R\"embedded(@text@)embedded\";\n")
endfunction()

# What st5800::mock and st5800-cell share.
st5800_embed(archive_xml ${PROJECT_SOURCE_DIR}/sdk/schema/archive.xml)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  admin/*.cpp hive/*.cpp index/*.cpp net/*.cpp protocol/*.cpp store/*.cpp webdav/*.cpp)
add_library(st5800_server OBJECT server.cpp ${sources})
st5800_compile_options(st5800_server)
target_include_directories(st5800_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set(server_packages ${httplib_target} ICU::uc SQLite::SQLite3 Threads::Threads
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_link_libraries(st5800_server PRIVATE spdlog::spdlog OpenSSL::Crypto ${server_packages})

if(ST5800_BUILD_MOCK)
  st5800_library(mock st5800-mock
    cell.cpp default_storage.cpp simulated_clock.cpp $<TARGET_OBJECTS:st5800_server>)
  st5800_link_internals(st5800_mock)
  target_link_libraries(st5800_mock PRIVATE ${server_packages})
endif()

if(ST5800_BUILD_CELL)
  find_package(PostgreSQL 14 REQUIRED GLOBAL)
  st5800_embed(tables_sql ${CMAKE_CURRENT_SOURCE_DIR}/cluster/tables.sql)
  st5800_embed(functions_sql ${CMAKE_CURRENT_SOURCE_DIR}/cluster/postgres/functions.sql)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS cluster/*.cpp)
  add_library(st5800_cluster OBJECT ${sources})
  st5800_compile_options(st5800_cluster)
  target_include_directories(st5800_cluster PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(st5800_cluster PUBLIC
    CURL::libcurl OpenSSL::Crypto PostgreSQL::PostgreSQL spdlog::spdlog ${server_packages})

  file(GLOB sources CONFIGURE_DEPENDS adopt/*.cpp program/*.cpp)
  add_executable(st5800-cell ${sources})
  st5800_compile_options(st5800-cell)
  st5800_link_internals(st5800-cell)
  target_link_libraries(st5800-cell PRIVATE
    st5800_server st5800_cluster st5800::bulk st5800_command_line)
endif()
