# A project of its own, for the Projects folder of a MeVisLab package. See docs/mevislab.md.
cmake_minimum_required(VERSION 3.21)
project(MLVoxkiln)

find_package(MeVisLab COMPONENTS ML MLBase HINTS "$ENV{MLAB_ROOT}" REQUIRED)
find_package(Voxkiln REQUIRED)

add_library(MLVoxkiln SHARED
    Sources/MLVoxkilnInit.cpp Sources/VoxkilnModule.cpp
    Sources/VoxkilnRegistration.cpp Sources/VoxkilnSegmentation.cpp)
target_compile_features(MLVoxkiln PRIVATE cxx_std_17)
target_compile_definitions(MLVoxkiln PRIVATE MEVIS_TARGET=MLVoxkiln)
target_include_directories(MLVoxkiln PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(MLVoxkiln PRIVATE MeVisLab::ML MeVisLab::MLBase Voxkiln::voxkiln)
mlab_install(MLVoxkiln NS Voxkiln)
