# `./dev test cluster` builds and runs these. They need PostgreSQL and MinIO, so ctest has none.

# A libst5800-mock whose cells are in those. With it, the mock's own tests run on that back end.
add_library(mock_on_cluster SHARED EXCLUDE_FROM_ALL storage.cpp
  ${PROJECT_SOURCE_DIR}/mock-server/cell.cpp ${PROJECT_SOURCE_DIR}/mock-server/simulated_clock.cpp)
st5800_compile_options(mock_on_cluster)
st5800_link_internals(mock_on_cluster)
target_link_libraries(mock_on_cluster PRIVATE st5800_server st5800_cluster)
target_link_options(mock_on_cluster PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(mock_on_cluster PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(st5800_cluster_tests EXCLUDE_FROM_ALL ${sources})
st5800_compile_options(st5800_cluster_tests)
st5800_link_internals(st5800_cluster_tests)
target_compile_options(st5800_cluster_tests PRIVATE ${quick_to_build})
target_link_libraries(st5800_cluster_tests PRIVATE test_support)
set_target_properties(st5800_cluster_tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(st5800_cluster_tests mock_on_cluster st5800_tests st5800_cli st5800-cell)
