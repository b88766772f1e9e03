# For the two programs only, so that no library depends on CLI11.
find_package(CLI11 REQUIRED)

add_library(st5800_command_line STATIC parser.cpp)
st5800_compile_options(st5800_command_line)
target_compile_definitions(st5800_command_line PRIVATE ST5800_VERSION="${PROJECT_VERSION}")
target_link_libraries(st5800_command_line PUBLIC st5800::sdk spdlog::spdlog PRIVATE CLI11::CLI11)
# It runs once, and optimising CLI11 would double the time to compile it.
target_compile_options(st5800_command_line PRIVATE -O0)
