# The host adapters against their hosts.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
find_package(GTest REQUIRED)
find_package(VTK 9.1 REQUIRED COMPONENTS CommonDataModel FiltersHybrid ImagingCore)

add_library(voxkiln-hosts-support OBJECT support.cpp)
target_compile_options(voxkiln-hosts-support PUBLIC ${VOXKILN_WARNINGS} -O0)
target_include_directories(voxkiln-hosts-support PUBLIC "${PROJECT_SOURCE_DIR}/bindings/vtk")
target_link_libraries(voxkiln-hosts-support PUBLIC Voxkiln::voxkiln GTest::gtest_main)

add_executable(voxkiln-hosts-vtk vtk.cpp)
target_link_libraries(voxkiln-hosts-vtk PRIVATE voxkiln-hosts-support ${VTK_LIBRARIES})
add_test(NAME hosts/vtk COMMAND voxkiln-hosts-vtk --gtest_brief=1)
