find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
Python_add_library(_native MODULE WITH_SOABI ${sources})
st5800_compile_options(_native)
st5800_link_internals(_native)
target_link_libraries(_native PRIVATE pybind11::headers st5800::bulk st5800::mock)
# Only the entry point is exported, so that no other module's copy of the SDK can stand in for ours.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS _native DESTINATION st5800 COMPONENT python)
