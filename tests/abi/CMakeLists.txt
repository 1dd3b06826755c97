find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME abi/compatible COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check.py"
    "${CMAKE_C_COMPILER}" "${PROJECT_SOURCE_DIR}/include/voxkiln.h")
add_test(NAME abi/header_is_current WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND "${VOXKILN_CARGO}" test --release --locked --target-dir "${VOXKILN_CARGO_DIR}" --test header)

# The last release's C harness, as its header built it, on today's library. One case is left out:
# it names gradient flow and no model, which was refused, and now implies a deformable one.
set(outdated "BAD_REGISTRATION(deformation, VOXKILN_DEFORMATION_GRADIENT_FLOW, \"deformable\");")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS released/misuse.c)
file(READ released/misuse.c misuse)
string(REPLACE "${outdated}" "" misuse "${misuse}")
file(CONFIGURE OUTPUT misuse.c CONTENT "@misuse@" @ONLY)
configure_file(released.h voxkiln.h COPYONLY)

add_executable(voxkiln-harness-released released/harness.c released/handles.c released/jobs.c
    "${CMAKE_CURRENT_BINARY_DIR}/misuse.c")
# These folders come before the library's own, which has today's header.
target_include_directories(voxkiln-harness-released PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" released)
target_link_libraries(voxkiln-harness-released PRIVATE Voxkiln::voxkiln m)
add_test(NAME abi/released_harness COMMAND voxkiln-harness-released)
