# An application outside the project. It finds an installed st5800, or fetches the one at GIT_URL.
cmake_minimum_required(VERSION 3.25)
project(app CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(st5800 GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(st5800)
else()
  find_package(st5800 1.0 REQUIRED ${COMPONENTS})
endif()

add_library(round_trip SHARED round_trip.cpp)
target_link_libraries(round_trip PRIVATE st5800::sdk)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE round_trip)

if(TARGET st5800::bulk AND TARGET st5800::mock)
  add_executable(parts parts.cpp)
  target_link_libraries(parts PRIVATE st5800::bulk st5800::mock)
endif()
