cmake_minimum_required(VERSION 3.21)
project(Host CXX)
include(../Host.cmake)

add_subdirectory("${VOXKILN_CHECKOUT}" voxkiln EXCLUDE_FROM_ALL)
target_link_libraries(host PRIVATE Voxkiln::voxkiln)
