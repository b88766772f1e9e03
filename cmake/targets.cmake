# How the project's own targets are compiled. None of it reaches a parent project or a user.

function(st5800_compile_options target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    # Else a call to an exported function is never inlined, even from its own file.
    -fno-semantic-interposition -fno-plt
    $<$<BOOL:${ST5800_WERROR}>:-Werror>
    # g++ 12 reports these falsely inside std::string and std::variant when it optimises.
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON)
endfunction()

# st5800_library(NAME FILE_NAME SOURCE...) makes the public library st5800::NAME. A shared one
# exports what the exports.map in its folder lists, or else the one in this folder.
function(st5800_library name file_name)
  set(target st5800_${name})
  add_library(${target} ${ARGN})
  add_library(st5800::${name} ALIAS ${target})
  st5800_compile_options(${target})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name}
    EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION}
    # The public structs gain members from one minor release to the next.
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(BUILD_SHARED_LIBS)
    set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    if(NOT EXISTS ${exports})
      set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    endif()
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  endif()
endfunction()

# Links the SDK, and lets the target call the internals that a shared SDK hides. The public API
# comes from the SDK itself.
function(st5800_link_internals target)
  target_link_libraries(${target} PUBLIC st5800::sdk PRIVATE spdlog::spdlog OpenSSL::Crypto)
  if(BUILD_SHARED_LIBS)
    target_link_libraries(${target} PRIVATE st5800_internals st5800::sdk)
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,libst5800_internals.a)
  endif()
endfunction()
