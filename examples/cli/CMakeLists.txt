find_package(CLI11 REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(st5800_cli ${sources})
st5800_compile_options(st5800_cli)
target_compile_definitions(st5800_cli PRIVATE ST5800_VERSION="${PROJECT_VERSION}")
target_link_libraries(st5800_cli PRIVATE
  st5800::bulk CLI11::CLI11 ICU::uc nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads)
set_target_properties(st5800_cli PROPERTIES OUTPUT_NAME st5800)

# It runs once, and optimising CLI11 would double the time to compile it.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
