find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME abi/compatible COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check.py"
    "${CMAKE_C_COMPILER}" "${PROJECT_SOURCE_DIR}/include/voxkiln.h")
add_test(NAME abi/header_is_current WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND "${VOXKILN_CARGO}" test --release --locked --target-dir "${VOXKILN_CARGO_DIR}" --test header)

# Copies a file of the last release's C harness, with one text replaced.
function(amend file old new)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS released/${file})
    file(READ released/${file} source)
    string(REPLACE "${old}" "${new}" source "${source}")
    file(CONFIGURE OUTPUT ${file} CONTENT "@source@" @ONLY)
endfunction()
# Gradient flow with no model was refused. It now implies a deformable one.
amend(misuse.c "BAD_REGISTRATION(deformation, VOXKILN_DEFORMATION_GRADIENT_FLOW, \"deformable\");" "")
# This poses as a later host with one more member, which must still lie past the library's own.
amend(handles.c "uint64_t newer;" "uint64_t since_added[64], newer;")
configure_file(released.h voxkiln.h COPYONLY)

add_executable(voxkiln-harness-released released/harness.c released/jobs.c
    "${CMAKE_CURRENT_BINARY_DIR}/handles.c" "${CMAKE_CURRENT_BINARY_DIR}/misuse.c")
# These folders come before the library's own, which has today's header.
target_include_directories(voxkiln-harness-released PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" released)
target_link_libraries(voxkiln-harness-released PRIVATE Voxkiln::voxkiln m)
add_test(NAME abi/released_harness COMMAND voxkiln-harness-released)
