# Builds for macOS with Zig, which needs none of Apple's SDK.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER python-zig cc -target aarch64-macos)
set(ENV{PATH} "${CMAKE_CURRENT_LIST_DIR}:$ENV{PATH}") # for sw_vers
set(CMAKE_INSTALL_NAME_TOOL false) # CMake insists on one. Nothing may need it.
find_program(VOXKILN_CARGO cargo-zigbuild REQUIRED)
set(VOXKILN_RUST_TARGET aarch64-apple-darwin CACHE STRING "")
