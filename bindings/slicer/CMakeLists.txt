# The extension, for a Slicer that was built from source. A downloaded Slicer needs no build.
cmake_minimum_required(VERSION 3.21)
project(SlicerVoxkiln)

set(EXTENSION_CATEGORY "Registration")
set(EXTENSION_CONTRIBUTORS "The Voxkiln authors")
set(EXTENSION_DESCRIPTION
    "Registration, click-to-fill segmentation and MRI reconstruction on any vendor's GPU.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${PROJECT_SOURCE_DIR}/../../LICENSE")
set(EXTENSION_README_FILE "${PROJECT_SOURCE_DIR}/../../docs/slicer.md")
set(EXTENSION_HOMEPAGE "NA" CACHE STRING "Where the extension is published")
set(EXTENSION_ICONURL "NA" CACHE STRING "Where its icon is published")
set(EXTENSION_SCREENSHOTURLS "NA" CACHE STRING "Where its pictures are published")
option(SlicerVoxkiln_BUILD_LOGIC "Build the C++ example, which needs Voxkiln's CMake package" OFF)

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(Scripted)
add_subdirectory(CLI)
if(SlicerVoxkiln_BUILD_LOGIC)
    add_subdirectory(Logic)
endif()

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
