# Gathers the Python package: its sources, the library, and the header that it reads.
set(VOXKILN_PYTHON_DIR "${PROJECT_BINARY_DIR}/python")
set(package "${VOXKILN_PYTHON_DIR}/voxkiln")
file(GLOB python_files CONFIGURE_DEPENDS bindings/python/voxkiln/*.py bindings/python/voxkiln/py.typed)
file(MAKE_DIRECTORY "${package}")

add_custom_target(voxkiln-python ALL
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${VOXKILN_LIBRARY}" "${package}/${VOXKILN_CARGO_NAME}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different include/voxkiln.h ${python_files} "${package}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Gathering the Python package"
    VERBATIM)
add_dependencies(voxkiln-python voxkiln-cargo)
