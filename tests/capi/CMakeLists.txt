# One C program, capi_test [NAME...]. Only cell.cpp, its handle on the mock, is C++.
add_executable(capi_test
  harness.c process_test.c records_test.c objects_test.c queries_test.c threads_test.c cell.cpp)
st5800_compile_options(capi_test)
target_compile_options(capi_test PRIVATE ${quick_to_build})
target_compile_definitions(capi_test PRIVATE ST5800_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(capi_test PRIVATE st5800::honeycomb st5800::mock Threads::Threads)
set_target_properties(capi_test PROPERTIES
  C_STANDARD 17
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME capi/functions COMMAND capi_test)
set_tests_properties(capi/functions PROPERTIES TIMEOUT 600)

# capi_headers_test(NAME COMPILER FLAG...) checks the headers and their layouts in one language.
function(capi_headers_test name)
  add_test(NAME capi/headers_${name}
    COMMAND ${ARGN} -fsyntax-only -pedantic-errors -Wall -Wextra -Werror
            -I${PROJECT_SOURCE_DIR}/include/honeycomb ${CMAKE_CURRENT_SOURCE_DIR}/layouts.c)
endfunction()
capi_headers_test(c89 ${CMAKE_C_COMPILER} -std=c89)
capi_headers_test(c17 ${CMAKE_C_COMPILER} -std=c17)
capi_headers_test(cxx98 ${CMAKE_CXX_COMPILER} -x c++ -std=c++98)
capi_headers_test(cxx20 ${CMAKE_CXX_COMPILER} -x c++ -std=c++20)

# Never built. It tells clang-tidy how to read layouts.c.
add_library(capi_layouts OBJECT EXCLUDE_FROM_ALL layouts.c)
target_link_libraries(capi_layouts PRIVATE st5800::honeycomb)

if(BUILD_SHARED_LIBS)
  add_test(NAME capi/exports
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DREADELF=${CMAKE_READELF}
            -DLIBRARY=$<TARGET_FILE:st5800_honeycomb>
            -DHEADERS=${PROJECT_SOURCE_DIR}/include/honeycomb
            -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
endif()
