cmake_minimum_required(VERSION 3.21)
project(Superbuild C CXX)
set(host_source "${PROJECT_SOURCE_DIR}/../find_package")

include(External_Voxkiln.cmake)
ExternalProject_Add(Host
    SOURCE_DIR "${host_source}"
    BINARY_DIR host-build
    CMAKE_CACHE_ARGS "-DVoxkiln_DIR:PATH=${Voxkiln_DIR}"
    INSTALL_COMMAND ""
    DEPENDS Voxkiln)
