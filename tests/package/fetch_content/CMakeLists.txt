cmake_minimum_required(VERSION 3.21)
project(Host CXX)
include(../Host.cmake)

include(FetchContent)
FetchContent_Declare(Voxkiln GIT_REPOSITORY "${VOXKILN_URL}" GIT_TAG "${VOXKILN_COMMIT}")
FetchContent_MakeAvailable(Voxkiln)
target_link_libraries(host PRIVATE Voxkiln::voxkiln)
