find_package(ICU REQUIRED COMPONENTS uc i18n GLOBAL)
find_package(SQLite3 REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED)

# libcsv comes with neither a CMake package nor a .pc file.
find_path(LIBCSV_INCLUDE_DIR csv.h REQUIRED)
find_library(LIBCSV_LIBRARY csv REQUIRED)
# The CMake package of libzip fails unless its programs are installed too.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)
# Only some systems have its CMake package.
find_path(LIBZSTD_INCLUDE_DIR zdict.h REQUIRED)
find_library(LIBZSTD_LIBRARY zstd REQUIRED)
# Only its headers are used.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
st5800_library(bulk st5800-bulk ${sources})
set_source_files_properties(profile.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
st5800_link_internals(st5800_bulk)
target_include_directories(st5800_bulk SYSTEM PRIVATE
  ${LIBCSV_INCLUDE_DIR} ${LIBZIP_INCLUDE_DIR} ${LIBZSTD_INCLUDE_DIR} ${TOMLPLUSPLUS_INCLUDE_DIR})
target_link_libraries(st5800_bulk
  PRIVATE EXPAT::EXPAT ICU::uc ICU::i18n SQLite::SQLite3 Threads::Threads
          $<BUILD_INTERFACE:${LIBCSV_LIBRARY}> $<INSTALL_INTERFACE:st5800::libcsv>
          $<BUILD_INTERFACE:${LIBZIP_LIBRARY}> $<INSTALL_INTERFACE:st5800::libzip>
          $<BUILD_INTERFACE:${LIBZSTD_LIBRARY}> $<INSTALL_INTERFACE:st5800::libzstd>
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
