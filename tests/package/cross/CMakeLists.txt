# The C harness as a host of an SDK, with the library beside it.
cmake_minimum_required(VERSION 3.21)
project(Harness C)
find_package(Voxkiln REQUIRED)

file(GLOB sources ../../c/*.c)
add_executable(harness ${sources})
target_compile_options(harness PRIVATE -Wall -Wextra -Werror)
target_link_libraries(harness PRIVATE Voxkiln::voxkiln)
add_custom_command(TARGET harness POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:Voxkiln::voxkiln> $<TARGET_FILE_DIR:harness>)
