find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME abi/compatible COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check.py"
    "${CMAKE_C_COMPILER}" "${PROJECT_SOURCE_DIR}/include/voxkiln.h")
add_test(NAME abi/header_is_current WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND "${VOXKILN_CARGO}" test --release --locked --target-dir "${VOXKILN_CARGO_DIR}" --test header)
