# Gathers the Python package: its sources, the library, and the header that it reads.
set(VOXKILN_PYTHON_DIR "${PROJECT_BINARY_DIR}/python")
set(package "${VOXKILN_PYTHON_DIR}/voxkiln")
set(sources "${PROJECT_SOURCE_DIR}/bindings/python/voxkiln")
file(GLOB_RECURSE python_files RELATIVE "${sources}" CONFIGURE_DEPENDS "${sources}/*.py" "${sources}/py.typed")
foreach(name IN LISTS python_files)
    add_custom_command(OUTPUT "${package}/${name}" DEPENDS "${sources}/${name}" COMMENT ""
        COMMAND "${CMAKE_COMMAND}" -E copy "${sources}/${name}" "${package}/${name}" VERBATIM)
endforeach()
list(TRANSFORM python_files PREPEND "${package}/")

add_custom_target(voxkiln-python ALL
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${VOXKILN_LIBRARY}" "${package}/${VOXKILN_CARGO_NAME}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different include/voxkiln.h "${package}"
    DEPENDS ${python_files}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Gathering the Python package"
    VERBATIM)
add_dependencies(voxkiln-python voxkiln-cargo)

if(UNIX AND NOT SKBUILD)
    set(VOXKILN_PYTHON python3 CACHE STRING "The Python, with the file libraries, that bin/voxkiln starts")
    configure_file(cmake/voxkiln.in "${PROJECT_BINARY_DIR}/bin/voxkiln" @ONLY)
endif()
