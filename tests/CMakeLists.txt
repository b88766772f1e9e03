find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time in the libraries, and compile twice as fast unoptimised.
set(unoptimised -O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
st5800_compile_options(test_support)
st5800_link_internals(test_support)
target_compile_options(test_support PRIVATE ${unoptimised})
target_compile_definitions(test_support PUBLIC
  ST5800_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  ST5800_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC
  GTest::gmock GTest::gtest_main OpenSSL::SSL nlohmann_json::nlohmann_json rapidcheck
  $<TARGET_NAME_IF_EXISTS:st5800::bulk> $<TARGET_NAME_IF_EXISTS:st5800::mock>)

# Each FOLDER/NAME_test.cpp is the program NAME_test, and the test FOLDER/NAME.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM program)
  string(REPLACE "_test.cpp" "" name ${source})
  add_executable(${program} ${source})
  st5800_compile_options(${program})
  st5800_link_internals(${program})
  target_compile_options(${program} PRIVATE ${unoptimised})
  target_link_libraries(${program} PRIVATE test_support)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()

add_subdirectory(bench)
add_subdirectory(capi)
add_subdirectory(package)

add_test(NAME docs/examples
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/examples.sh ${PROJECT_BINARY_DIR})
add_test(NAME docs/code_blocks
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/code_blocks.sh ${CMAKE_CXX_COMPILER})
set_tests_properties(docs/examples docs/code_blocks PROPERTIES TIMEOUT 600)
