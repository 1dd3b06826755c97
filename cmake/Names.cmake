# The library's file names on the target system.
#   VOXKILN_CARGO_NAME   what cargo writes, and what linkers outside Windows look for
#   VOXKILN_FILE_NAME    what hosts load
#   VOXKILN_SONAME       what the library calls itself, as build.rs sets it
#   VOXKILN_IMPORT_NAME  the import library, on Windows
set(VOXKILN_SONAME "")
set(VOXKILN_IMPORT_NAME "")
if(WIN32)
    set(VOXKILN_CARGO_NAME voxkiln.dll)
    set(VOXKILN_FILE_NAME voxkiln.dll)
    set(VOXKILN_IMPORT_NAME "${CMAKE_IMPORT_LIBRARY_PREFIX}voxkiln${CMAKE_IMPORT_LIBRARY_SUFFIX}")
elseif(APPLE)
    set(VOXKILN_CARGO_NAME libvoxkiln.dylib)
    set(VOXKILN_FILE_NAME libvoxkiln.${PROJECT_VERSION_MAJOR}.dylib)
    set(VOXKILN_SONAME "@rpath/${VOXKILN_FILE_NAME}")
else()
    set(VOXKILN_CARGO_NAME libvoxkiln.so)
    set(VOXKILN_FILE_NAME libvoxkiln.so.${PROJECT_VERSION_MAJOR})
    set(VOXKILN_SONAME "${VOXKILN_FILE_NAME}")
endif()
