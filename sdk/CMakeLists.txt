find_package(CURL 7.80 REQUIRED GLOBAL)
find_package(EXPAT REQUIRED GLOBAL)
find_package(OpenSSL 3 REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)
if(NOT TARGET spdlog::spdlog)  # A parent project may bring its own.
  find_package(spdlog REQUIRED GLOBAL)
endif()
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

# Each folder is an object library, which sees only the packages that it names here.
function(st5800_objects name sources)
  add_library(st5800_${name} OBJECT ${sources})
  st5800_compile_options(st5800_${name})
  target_link_libraries(st5800_${name} PRIVATE spdlog::spdlog ${ARGN})
  set(objects ${objects} $<TARGET_OBJECTS:st5800_${name}> PARENT_SCOPE)
endfunction()

# Sets `sources` to the internals of a folder. Its files that define the public API, which they do
# by opening that namespace, are added to `api_sources` instead.
function(st5800_find_internals folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/support/command_line/[^/]*$")
  foreach(source IN LISTS sources)
    file(STRINGS ${source} is_api REGEX "^namespace st5800 {")
    if(is_api)
      list(APPEND api_sources ${source})
      list(REMOVE_ITEM sources ${source})
    endif()
  endforeach()
  return(PROPAGATE sources api_sources)
endfunction()

set(objects)
set(api_sources)
set(support_packages EXPAT::EXPAT)
set(wire_packages OpenSSL::Crypto)
foreach(folder support model schema query wire policy)
  st5800_find_internals(${folder})
  st5800_objects(${folder} "${sources}" ${${folder}_packages})
endforeach()
target_include_directories(st5800_support SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})

# For bulk, the mock and the tests, which cannot reach these in a shared SDK. It has nothing that the
# SDK exports, and nothing that a process must hold only once.
add_library(st5800_internals STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(st5800_internals PRIVATE EXPAT::EXPAT OpenSSL::Crypto spdlog::spdlog)

st5800_objects(api "${api_sources}" OpenSSL::Crypto)
file(GLOB sources CONFIGURE_DEPENDS transport/*.cpp)
st5800_objects(transport "${sources}" CURL::libcurl)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS client/*.cpp)
st5800_objects(client "${sources}" OpenSSL::Crypto)

# The loop over a page's rows is many small functions, which -O2 leaves as calls. Its switches
# go another way for each column, which branches predict better than a jump table does.
target_compile_options(st5800_wire PRIVATE $<$<CONFIG:Release>:-O3 -fno-jump-tables>)

st5800_library(sdk st5800 ${objects})
target_compile_features(st5800_sdk PUBLIC cxx_std_20)
# An application's logger must come from the same spdlog, compiled with the same definitions.
target_link_libraries(st5800_sdk
  PUBLIC spdlog::spdlog
  PRIVATE CURL::libcurl EXPAT::EXPAT OpenSSL::Crypto Threads::Threads)

if(ST5800_BUILD_CLI OR ST5800_BUILD_CELL)
  add_subdirectory(support/command_line)
endif()
