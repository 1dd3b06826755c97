# Sets cargo_command, which builds the crate, and cargo_output, the folder that it fills.
find_program(VOXKILN_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin"
    DOC "cargo, or a program that takes its `build` command")
if(NOT VOXKILN_CARGO)
    message(FATAL_ERROR "Building Voxkiln needs Rust, and cargo was not found. "
        "Install Rust, or use find_package with an SDK archive, which needs none.")
endif()

if(DEFINED ENV{CARGO_TARGET_DIR})
    set(cargo_dir "$ENV{CARGO_TARGET_DIR}")
elseif(PROJECT_IS_TOP_LEVEL)
    set(cargo_dir "${PROJECT_SOURCE_DIR}/target")
else()
    set(cargo_dir "${PROJECT_BINARY_DIR}/cargo")
endif()
cmake_path(ABSOLUTE_PATH cargo_dir NORMALIZE)
set(VOXKILN_CARGO_DIR "${cargo_dir}" CACHE PATH "Where cargo builds")
set(VOXKILN_RUST_TARGET "" CACHE STRING "Rust's target triple, if it is not this machine's")
if(CMAKE_CROSSCOMPILING AND NOT VOXKILN_RUST_TARGET)
    message(FATAL_ERROR "Set VOXKILN_RUST_TARGET to Rust's triple for ${CMAKE_SYSTEM_NAME}.")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/Shaderc.cmake")
set(cargo_command "${CMAKE_COMMAND}" -E env ${shaderc_environment}
    "${VOXKILN_CARGO}" build --release --locked --target-dir "${VOXKILN_CARGO_DIR}")
set(cargo_output "${VOXKILN_CARGO_DIR}/release")
if(VOXKILN_RUST_TARGET)
    list(APPEND cargo_command --target "${VOXKILN_RUST_TARGET}")
    # cargo-zigbuild takes a glibc version after the triple, and leaves it out of the folder's name.
    string(REGEX REPLACE "\\.[0-9.]+$" "" triple "${VOXKILN_RUST_TARGET}")
    set(cargo_output "${VOXKILN_CARGO_DIR}/${triple}/release")
endif()
