file(GLOB sources CONFIGURE_DEPENDS *.cpp)
st5800_library(honeycomb honeycomb ${sources})
target_include_directories(st5800_honeycomb PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/honeycomb>)
# A C program that links the installed shared library needs no other package.
target_link_libraries(st5800_honeycomb PRIVATE
  $<BUILD_INTERFACE:st5800::sdk> $<BUILD_INTERFACE:Threads::Threads>)

if(BUILD_SHARED_LIBS)
  # Existing programs know nothing of libst5800, so it is looked for beside this library.
  set_target_properties(st5800_honeycomb PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
  # Programs linked against Sun's library ask for plain libhoneycomb.so, and the ABI cannot change.
  set_property(TARGET st5800_honeycomb PROPERTY VERSION)
  set_property(TARGET st5800_honeycomb PROPERTY SOVERSION)
else()
  target_link_libraries(st5800_honeycomb PRIVATE st5800::sdk)
endif()
