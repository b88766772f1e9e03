find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(st5800_cli ${sources})
st5800_compile_options(st5800_cli)
target_link_libraries(st5800_cli PRIVATE
  st5800::bulk st5800_command_line ICU::uc nlohmann_json::nlohmann_json Threads::Threads)
set_target_properties(st5800_cli PROPERTIES OUTPUT_NAME st5800)
