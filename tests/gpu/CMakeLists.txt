# The programs behind scripts/test-gpu-compilers. They need Vulkan's headers and nothing of Voxkiln.
cmake_minimum_required(VERSION 3.21)
project(VoxkilnGpuCompilers LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

include(StandIn.cmake)
add_stand_in_loader(recorder recorder.cpp)

add_executable(compile compile.cpp)
target_link_libraries(compile PRIVATE Vulkan::Vulkan)
