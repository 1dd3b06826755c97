# Builds the crate with cargo, and defines Voxkiln::voxkiln for it.
find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
if(DEFINED ENV{CARGO_TARGET_DIR})
    set(cargo_dir "$ENV{CARGO_TARGET_DIR}")
elseif(PROJECT_IS_TOP_LEVEL)
    set(cargo_dir "${PROJECT_SOURCE_DIR}/target")
else()
    set(cargo_dir "${PROJECT_BINARY_DIR}/cargo")
endif()
set(VOXKILN_CARGO_DIR "${cargo_dir}" CACHE PATH "Where cargo builds")

# The name that hosts link by, and the one that they load by. build.rs sets the latter as SONAME.
set(VOXKILN_LINK_NAME "${CMAKE_SHARED_LIBRARY_PREFIX}voxkiln${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(VOXKILN_FILE_NAME "${VOXKILN_LINK_NAME}")
set(library_dir "${PROJECT_BINARY_DIR}/lib")
file(MAKE_DIRECTORY "${library_dir}")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(VOXKILN_FILE_NAME "${VOXKILN_LINK_NAME}.0")
    file(CREATE_LINK "${VOXKILN_FILE_NAME}" "${library_dir}/${VOXKILN_LINK_NAME}" SYMBOLIC)
endif()
set(VOXKILN_LIBRARY "${library_dir}/${VOXKILN_FILE_NAME}")

# The Python package is its sources, the library, and the header that it reads.
set(VOXKILN_PYTHON_DIR "${PROJECT_BINARY_DIR}/python")
set(package "${VOXKILN_PYTHON_DIR}/voxkiln")
file(GLOB python_files CONFIGURE_DEPENDS bindings/python/voxkiln/*.py bindings/python/voxkiln/py.typed)
file(MAKE_DIRECTORY "${package}")

# Cargo knows what is out of date, so it runs every time.
add_custom_target(voxkiln-cargo ALL
    COMMAND "${CARGO}" build --release --locked --target-dir "${VOXKILN_CARGO_DIR}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different
        "${VOXKILN_CARGO_DIR}/release/${VOXKILN_LINK_NAME}" "${VOXKILN_LIBRARY}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different
        "${VOXKILN_CARGO_DIR}/release/${VOXKILN_LINK_NAME}" include/voxkiln.h ${python_files} "${package}"
    BYPRODUCTS "${VOXKILN_LIBRARY}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Building the library with cargo"
    USES_TERMINAL VERBATIM)

add_library(Voxkiln::voxkiln SHARED IMPORTED GLOBAL)
set_target_properties(Voxkiln::voxkiln PROPERTIES
    IMPORTED_LOCATION "${VOXKILN_LIBRARY}"
    IMPORTED_SONAME "${VOXKILN_FILE_NAME}"
    IMPORTED_NO_SYSTEM TRUE
    INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/bindings/itk")
add_dependencies(Voxkiln::voxkiln voxkiln-cargo)
