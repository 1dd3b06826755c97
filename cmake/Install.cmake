# Installs the library with its headers and a relocatable package, or for pip the Python package.
if(SKBUILD)
    install(DIRECTORY "${VOXKILN_PYTHON_DIR}/voxkiln" DESTINATION . PATTERN __pycache__ EXCLUDE)
    return()
endif()

install(PROGRAMS "${VOXKILN_LIBRARY}" TYPE LIB COMPONENT library)
if(NOT VOXKILN_FILE_NAME STREQUAL VOXKILN_LINK_NAME)
    install(FILES "${PROJECT_BINARY_DIR}/lib/${VOXKILN_LINK_NAME}" TYPE LIB COMPONENT library)
endif()
install(FILES include/voxkiln.h include/voxkiln.hpp bindings/itk/voxkiln_itk.hpp TYPE INCLUDE COMPONENT library)
install(FILES LICENSE TYPE DOC COMPONENT library)

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Voxkiln")
configure_package_config_file(cmake/VoxkilnConfig.cmake.in VoxkilnConfig.cmake
    INSTALL_DESTINATION "${package_dir}"
    PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(VoxkilnConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/VoxkilnConfig.cmake" "${PROJECT_BINARY_DIR}/VoxkilnConfigVersion.cmake"
    DESTINATION "${package_dir}" COMPONENT library)
