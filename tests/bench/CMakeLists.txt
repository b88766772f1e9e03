find_package(CURL REQUIRED)

add_executable(st5800-bench EXCLUDE_FROM_ALL
  baseline.cpp canned_cell.cpp client_cases.cpp cluster_cases.cpp hive_cases.cpp main.cpp
  mock_cases.cpp peer.cpp python_cases.cpp workload.cpp)
st5800_compile_options(st5800-bench)
st5800_link_internals(st5800-bench)
add_dependencies(st5800-bench st5800_cli st5800-cell)
# It takes only the headers of libhoneycomb, so that --peer can load any build of it.
target_include_directories(st5800-bench PRIVATE ${PROJECT_SOURCE_DIR}/include/honeycomb)
target_link_libraries(st5800-bench PRIVATE st5800::bulk test_support CURL::libcurl EXPAT::EXPAT ${CMAKE_DL_LIBS})
