# Never built here. It tells clang-tidy how to read the outside program.
add_library(package_app OBJECT EXCLUDE_FROM_ALL app/main.cpp app/round_trip.cpp app/parts.cpp)
st5800_compile_options(package_app)
target_link_libraries(package_app PRIVATE st5800::sdk)
set_target_properties(package_app PROPERTIES UNITY_BUILD OFF)

if(BUILD_SHARED_LIBS)
  add_test(NAME package/one_copy
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/one_copy.sh $<TARGET_FILE:st5800_sdk>
            $<TARGET_FILE:st5800_mock> $<TARGET_FILE:st5800_bulk> $<TARGET_FILE:st5800_tests>)
endif()

set(compilers CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER})
add_test(NAME package/foreign_path
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/foreign_path.sh "${CMAKE_PREFIX_PATH}")
set_tests_properties(package/foreign_path PROPERTIES ENVIRONMENT "${compilers}")

# An outside program cannot load libraries that were built with a sanitizer.
string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
if(NOT ST5800_INSTALL OR "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}" MATCHES "-fsanitize")
  return()
endif()

find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
set(ways prefix)
if(DPKG_SHLIBDEPS)
  list(APPEND ways deb)
endif()
foreach(way IN LISTS ways)
  add_test(NAME package/${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh ${way} ${PROJECT_BINARY_DIR})
  set_tests_properties(package/${way} PROPERTIES TIMEOUT 600 ENVIRONMENT "${compilers}")
endforeach()
