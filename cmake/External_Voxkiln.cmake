# Builds Voxkiln in a superbuild, as the target Voxkiln, and sets Voxkiln_DIR for find_package.
# Copy it into a Slicer extension's SuperBuild folder, or include it from any other superbuild.
#
# Set one of these first:
#   Voxkiln_GIT_REPOSITORY and Voxkiln_GIT_TAG  to clone and build it
#   Voxkiln_SOURCE_DIR                          to build a checkout
#   Voxkiln_DIR                                 to take an SDK's lib/cmake/Voxkiln, with no Rust
# Voxkiln_CMAKE_CACHE_ARGS may list more settings, such as -DVOXKILN_RUST_TARGET:STRING=<triple>.
include(ExternalProject)

set(proj Voxkiln)
set(Voxkiln_DEPENDS "")
if(COMMAND ExternalProject_Include_Dependencies)
    # Slicer reads this file twice. The macro returns from it the first time.
    ExternalProject_Include_Dependencies(Voxkiln PROJECT_VAR proj)
endif()

if(${SUPERBUILD_TOPLEVEL_PROJECT}_USE_SYSTEM_Voxkiln)
    find_package(Voxkiln REQUIRED)
endif()

if(Voxkiln_DIR)
    if(NOT EXISTS "${Voxkiln_DIR}/VoxkilnConfig.cmake")
        message(FATAL_ERROR "Voxkiln_DIR has no VoxkilnConfig.cmake: ${Voxkiln_DIR}")
    endif()
    ExternalProject_Add(Voxkiln DOWNLOAD_COMMAND "" CONFIGURE_COMMAND "" BUILD_COMMAND "" INSTALL_COMMAND "")
else()
    if(Voxkiln_SOURCE_DIR)
        set(voxkiln_source SOURCE_DIR "${Voxkiln_SOURCE_DIR}" BUILD_ALWAYS ON)
    elseif(Voxkiln_GIT_REPOSITORY AND Voxkiln_GIT_TAG)
        set(voxkiln_source SOURCE_DIR "${CMAKE_BINARY_DIR}/Voxkiln"
            GIT_REPOSITORY "${Voxkiln_GIT_REPOSITORY}" GIT_TAG "${Voxkiln_GIT_TAG}")
    else()
        message(FATAL_ERROR "Set Voxkiln_GIT_REPOSITORY and Voxkiln_GIT_TAG, Voxkiln_SOURCE_DIR, or Voxkiln_DIR.")
    endif()

    if(DEFINED Slicer_THIRDPARTY_LIB_DIR)
        # The launcher of an extension's build tree looks for libraries in these folders.
        set(voxkiln_prefix "${CMAKE_BINARY_DIR}")
        set(voxkiln_bin "${Slicer_THIRDPARTY_BIN_DIR}")
        set(voxkiln_lib "${Slicer_THIRDPARTY_LIB_DIR}")
    else()
        set(voxkiln_prefix "${CMAKE_BINARY_DIR}/Voxkiln-install")
        set(voxkiln_bin bin)
        set(voxkiln_lib lib)
    endif()

    ExternalProject_Add(Voxkiln
        ${Voxkiln_EP_ARGS}
        ${voxkiln_source}
        BINARY_DIR "${CMAKE_BINARY_DIR}/Voxkiln-build"
        CMAKE_CACHE_ARGS
            "-DCMAKE_C_COMPILER:FILEPATH=${CMAKE_C_COMPILER}"
            "-DCMAKE_INSTALL_PREFIX:PATH=${voxkiln_prefix}"
            "-DCMAKE_INSTALL_BINDIR:STRING=${voxkiln_bin}"
            "-DCMAKE_INSTALL_LIBDIR:STRING=${voxkiln_lib}"
            -DVOXKILN_BUILD_TESTS:BOOL=OFF
            ${Voxkiln_CMAKE_CACHE_ARGS}
        USES_TERMINAL_BUILD ON)
    set(Voxkiln_DIR "${voxkiln_prefix}/${voxkiln_lib}/cmake/Voxkiln")
endif()

if(COMMAND mark_as_superbuild)
    mark_as_superbuild(Voxkiln_DIR:PATH)
endif()
