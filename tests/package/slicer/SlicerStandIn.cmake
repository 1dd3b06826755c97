# What an External_*.cmake file sees of Slicer: it is read twice and left early the first time, and
# only the variables that it marks reach the inner build.
include(ExternalProject)
set(SUPERBUILD_TOPLEVEL_PROJECT inner)
set(Slicer_THIRDPARTY_BIN_DIR bin)
set(Slicer_THIRDPARTY_LIB_DIR lib/Slicer-5.12)

macro(ExternalProject_Include_Dependencies name)
    if(NOT proj STREQUAL "${name}")
        message(FATAL_ERROR "proj is ${proj}, not ${name}")
    elseif(proj STREQUAL SUPERBUILD_TOPLEVEL_PROJECT)
        foreach(pass IN ITEMS first second)
            include("${PROJECT_SOURCE_DIR}/External_${${name}_DEPENDS}.cmake")
        endforeach()
        set(proj ${name})
    elseif(pass STREQUAL first)
        return()
    endif()
endmacro()

macro(mark_as_superbuild name_and_type)
    string(REGEX REPLACE ":.*" "" marked "${name_and_type}")
    list(APPEND inner_EP_ARGS CMAKE_CACHE_ARGS "-D${name_and_type}=${${marked}}")
endmacro()
