# A C application outside the project.
cmake_minimum_required(VERSION 3.25)
project(c_app C ${OTHER_LANGUAGES})

find_package(st5800 1.0 REQUIRED COMPONENTS honeycomb)
add_executable(relinked ../../../examples/relinked.c)
target_link_libraries(relinked PRIVATE st5800::honeycomb)
