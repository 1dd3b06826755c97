# Builds the crate with cargo, and defines Voxkiln::voxkiln for it.
include("${CMAKE_CURRENT_LIST_DIR}/Cargo.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Names.cmake")

set(copy "${CMAKE_COMMAND}" -E copy_if_different)
set(library_dir "${PROJECT_BINARY_DIR}/lib")
file(MAKE_DIRECTORY "${library_dir}")
if(WIN32)
    # Windows has no run path, so the DLL goes where the programs go.
    set(VOXKILN_LIBRARY "${PROJECT_BINARY_DIR}/bin/${VOXKILN_FILE_NAME}")
    set(VOXKILN_IMPORT_LIBRARY "${library_dir}/${VOXKILN_IMPORT_NAME}")
    # Rust's toolchain names the import library, and need not be the same kind as the C compiler.
    set(triple "${VOXKILN_RUST_TARGET}")
    if(NOT triple)
        execute_process(COMMAND "${VOXKILN_CARGO}" -vV OUTPUT_VARIABLE triple COMMAND_ERROR_IS_FATAL ANY)
    endif()
    set(cargo_import libvoxkiln.dll.a)
    if(triple MATCHES "-windows-msvc")
        set(cargo_import voxkiln.dll.lib)
    endif()
    set(copy_import COMMAND ${copy} "${cargo_output}/${cargo_import}" "${VOXKILN_IMPORT_LIBRARY}")
else()
    set(VOXKILN_LIBRARY "${library_dir}/${VOXKILN_FILE_NAME}")
    set(VOXKILN_IMPORT_LIBRARY "")
    set(copy_import "")
    file(CREATE_LINK "${VOXKILN_FILE_NAME}" "${library_dir}/${VOXKILN_CARGO_NAME}" SYMBOLIC)
endif()

# Cargo knows what is out of date, so it runs every time.
add_custom_target(voxkiln-cargo ALL
    COMMAND ${cargo_command}
    COMMAND ${copy} "${cargo_output}/${VOXKILN_CARGO_NAME}" "${VOXKILN_LIBRARY}"
    ${copy_import}
    BYPRODUCTS "${VOXKILN_LIBRARY}" ${VOXKILN_IMPORT_LIBRARY}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Building the library with cargo"
    USES_TERMINAL VERBATIM)

file(GLOB VOXKILN_HEADERS CONFIGURE_DEPENDS
    include/*.h include/*.hpp bindings/itk/*.hpp bindings/vtk/*.hpp bindings/mevislab/voxkiln_*.hpp)
list(TRANSFORM VOXKILN_HEADERS REPLACE "/[^/]+$" "" OUTPUT_VARIABLE header_dirs)
list(REMOVE_DUPLICATES header_dirs)

add_library(Voxkiln::voxkiln SHARED IMPORTED GLOBAL)
set_target_properties(Voxkiln::voxkiln PROPERTIES
    IMPORTED_LOCATION "${VOXKILN_LIBRARY}"
    IMPORTED_IMPLIB "${VOXKILN_IMPORT_LIBRARY}"
    IMPORTED_SONAME "${VOXKILN_SONAME}"
    IMPORTED_NO_SYSTEM TRUE
    INTERFACE_INCLUDE_DIRECTORIES "${header_dirs}")
add_dependencies(Voxkiln::voxkiln voxkiln-cargo)
