cmake_minimum_required(VERSION 3.21)
project(Host CXX)
include(../Host.cmake)

find_package(Voxkiln 0.1 REQUIRED)
target_link_libraries(host PRIVATE Voxkiln::voxkiln)

install(TARGETS host)
install(IMPORTED_RUNTIME_ARTIFACTS Voxkiln::voxkiln)
