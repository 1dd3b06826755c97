# Installs the library and its headers, with CMake and pkg-config files that survive a move.
if(WIN32)
    set(loaded_from "${CMAKE_INSTALL_BINDIR}")
    install(FILES "${VOXKILN_IMPORT_LIBRARY}" TYPE LIB COMPONENT library)
else()
    set(loaded_from "${CMAKE_INSTALL_LIBDIR}")
    install(FILES "${PROJECT_BINARY_DIR}/lib/${VOXKILN_CARGO_NAME}" TYPE LIB COMPONENT library)
endif()
install(PROGRAMS "${VOXKILN_LIBRARY}" DESTINATION "${loaded_from}" COMPONENT library)
install(FILES ${VOXKILN_HEADERS} TYPE INCLUDE COMPONENT library)
set(doc_dir "${CMAKE_INSTALL_DATAROOTDIR}/doc/Voxkiln")
install(FILES LICENSE DESTINATION "${doc_dir}" COMPONENT library)
if(VOXKILN_NOTICES)
    install(DIRECTORY "${VOXKILN_NOTICES}/" DESTINATION "${doc_dir}" COMPONENT library)
endif()

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Voxkiln")
# Their paths hold only once they are installed, so they wait where find_package does not look.
set(staged "${PROJECT_BINARY_DIR}/to-install")
configure_package_config_file(cmake/VoxkilnConfig.cmake.in "${staged}/VoxkilnConfig.cmake"
    INSTALL_DESTINATION "${package_dir}"
    PATH_VARS loaded_from CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file("${staged}/VoxkilnConfigVersion.cmake" COMPATIBILITY SameMajorVersion)
install(FILES "${staged}/VoxkilnConfig.cmake" "${staged}/VoxkilnConfigVersion.cmake"
    DESTINATION "${package_dir}" COMPONENT library)

file(RELATIVE_PATH pc_to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/voxkiln.pc.in "${staged}/voxkiln.pc" @ONLY)
install(FILES "${staged}/voxkiln.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT library)
