# A Slicer extension's SuperBuild. Slicer's own CMake files come only with a build of Slicer, so
# SlicerStandIn.cmake takes their place.
cmake_minimum_required(VERSION 3.21)
project(Extension C CXX)
include(SlicerStandIn.cmake)

set(proj ${SUPERBUILD_TOPLEVEL_PROJECT})
set(${proj}_DEPENDS Voxkiln)
ExternalProject_Include_Dependencies(${proj} PROJECT_VAR proj)

ExternalProject_Add(${proj}
    ${${proj}_EP_ARGS}
    SOURCE_DIR "${PROJECT_SOURCE_DIR}/../find_package"
    BINARY_DIR host-build
    INSTALL_COMMAND ""
    DEPENDS ${${proj}_DEPENDS})
