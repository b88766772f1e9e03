find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time in the libraries, and compile twice as fast unoptimised.
# Nor does UBSan check each use of a pointer in a test, or in an inline function that it compiles:
# those checks would make most of a program that is loaded for every test. The libraries have them.
set(quick_to_build -O0 -fno-sanitize=null,alignment,vptr,pointer-overflow)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
st5800_compile_options(test_support)
st5800_link_internals(test_support)
target_compile_options(test_support PRIVATE ${quick_to_build})
target_compile_definitions(test_support PUBLIC
  ST5800_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  ST5800_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC
  GTest::gmock GTest::gtest_main OpenSSL::SSL nlohmann_json::nlohmann_json rapidcheck
  $<TARGET_NAME_IF_EXISTS:st5800::bulk> $<TARGET_NAME_IF_EXISTS:st5800::mock>)

add_library(odd_disk MODULE disks/odd_disk.c)
target_compile_options(odd_disk PRIVATE -Wall -Wextra -U_FORTIFY_SOURCE -fno-sanitize=all
  $<$<BOOL:${ST5800_WERROR}>:-Werror>)
target_link_options(odd_disk PRIVATE -fno-sanitize=all)
set_target_properties(odd_disk PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} UNITY_BUILD OFF)

# Every FOLDER/NAME_test.cpp. Each has a namespace of its own, so any can be compiled together.
file(GLOB test_sources CONFIGURE_DEPENDS */*_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/cluster/[^/]*$")
add_executable(st5800_tests ${test_sources})
st5800_compile_options(st5800_tests)
st5800_link_internals(st5800_tests)
target_compile_options(st5800_tests PRIVATE ${quick_to_build})
target_link_libraries(st5800_tests PRIVATE test_support SQLite::SQLite3 ${LIBZIP_LIBRARY})
target_include_directories(st5800_tests SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
set_target_properties(st5800_tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  UNITY_BUILD_BATCH_SIZE 8)
add_dependencies(st5800_tests odd_disk repository)
include(GoogleTest)
gtest_discover_tests(st5800_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)

add_subdirectory(bench)
add_subdirectory(capi)
add_subdirectory(cluster)
add_subdirectory(package)

add_test(NAME docs/examples
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/examples.sh ${PROJECT_BINARY_DIR})
add_test(NAME docs/code_blocks
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/code_blocks.sh ${CMAKE_CXX_COMPILER})
add_test(NAME docs/layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/layers.sh)
set_tests_properties(docs/examples docs/code_blocks PROPERTIES TIMEOUT 600)
