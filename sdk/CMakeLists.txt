find_package(CURL 7.80 REQUIRED GLOBAL)
find_package(EXPAT REQUIRED GLOBAL)
find_package(OpenSSL 3 REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)
if(NOT TARGET spdlog::spdlog)  # A parent project may bring its own.
  find_package(spdlog REQUIRED GLOBAL)
endif()

# Each folder is an object library, which sees only the packages that it names here.
function(st5800_sdk_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(st5800_${folder} OBJECT ${sources})
  st5800_compile_options(st5800_${folder})
  target_link_libraries(st5800_${folder} PRIVATE spdlog::spdlog ${ARGN})
endfunction()

st5800_sdk_folder(support EXPAT::EXPAT OpenSSL::Crypto)
st5800_sdk_folder(model)
st5800_sdk_folder(schema)
st5800_sdk_folder(query)
st5800_sdk_folder(wire OpenSSL::Crypto)
st5800_sdk_folder(policy)
st5800_sdk_folder(transport CURL::libcurl)
st5800_sdk_folder(client OpenSSL::Crypto)

# The loop over a page's rows is many small functions, which -O2 leaves as calls. Its switches
# go another way for each column, which branches predict better than a jump table does.
target_compile_options(st5800_wire PRIVATE $<$<CONFIG:Release>:-O3 -fno-jump-tables>)

set(stateless
  $<TARGET_OBJECTS:st5800_support> $<TARGET_OBJECTS:st5800_schema>
  $<TARGET_OBJECTS:st5800_model> $<TARGET_OBJECTS:st5800_query>
  $<TARGET_OBJECTS:st5800_wire> $<TARGET_OBJECTS:st5800_policy>)

st5800_library(sdk st5800
  ${stateless} $<TARGET_OBJECTS:st5800_transport> $<TARGET_OBJECTS:st5800_client>)
target_compile_features(st5800_sdk PUBLIC cxx_std_20)
# An application's logger must come from the same spdlog, compiled with the same definitions.
target_link_libraries(st5800_sdk
  PUBLIC spdlog::spdlog
  PRIVATE CURL::libcurl EXPAT::EXPAT OpenSSL::Crypto Threads::Threads)

# For the mock and the tests. It leaves out whatever a process must hold only once.
add_library(st5800_internals STATIC EXCLUDE_FROM_ALL ${stateless})
target_link_libraries(st5800_internals PRIVATE EXPAT::EXPAT OpenSSL::Crypto spdlog::spdlog)
