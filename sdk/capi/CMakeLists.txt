file(GLOB sources CONFIGURE_DEPENDS *.cpp)
st5800_library(honeycomb honeycomb ${sources})
target_include_directories(st5800_honeycomb PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/honeycomb>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/honeycomb>)
target_link_libraries(st5800_honeycomb PRIVATE st5800::sdk spdlog::spdlog Threads::Threads)

if(BUILD_SHARED_LIBS)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(st5800_honeycomb PRIVATE LINKER:--version-script=${exports})
  set_target_properties(st5800_honeycomb PROPERTIES
    LINK_DEPENDS ${exports}
    # Existing programs know nothing of libst5800, so it is looked for beside this library.
    BUILD_RPATH_USE_ORIGIN ON
    INSTALL_RPATH $ORIGIN)
  # Programs linked against Sun's library ask for plain libhoneycomb.so, and the ABI cannot change.
  set_property(TARGET st5800_honeycomb PROPERTY VERSION)
  set_property(TARGET st5800_honeycomb PROPERTY SOVERSION)
endif()
