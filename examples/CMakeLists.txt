# Short programs, built with the tests into examples/ of the build directory.

find_package(nlohmann_json REQUIRED)
get_directory_property(httplib_target DIRECTORY ../mock-server DEFINITION httplib_target)

function(st5800_example source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  st5800_compile_options(${name})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

st5800_example(quick_start.cpp st5800::sdk)
st5800_example(query_budget.cpp st5800::sdk)
st5800_example(failover.cpp st5800::mock)
st5800_example(prometheus.cpp st5800::sdk)
st5800_example(repository.cpp st5800::sdk ${httplib_target} nlohmann_json::nlohmann_json)
st5800_example(test_with_mock.cpp st5800::mock)
st5800_example(relinked.c st5800::honeycomb)
