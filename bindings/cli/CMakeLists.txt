find_package(ITK 5.2 REQUIRED COMPONENTS
    ITKDisplacementField ITKIOImageBase ITKIOTransformBase ITKTransformFactory
    ITKIOBMP ITKIOGDCM ITKIOGIPL ITKIOJPEG ITKIOMeta ITKIOMINC ITKIOMRC ITKIONIFTI ITKIONRRD ITKIOPNG
    ITKIOTIFF ITKIOVTK ITKIOTransformHDF5 ITKIOTransformInsightLegacy ITKIOTransformMatlab)
include(${ITK_USE_FILE})
find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(TIFF 4.1 REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_library(ISMRMRD_LIBRARY ismrmrd REQUIRED)
find_path(ISMRMRD_INCLUDE_DIR ismrmrd/dataset.h REQUIRED)

add_executable(voxkiln-cli
    main.cpp session.cpp outputs.cpp registration.cpp segmentation.cpp mri.cpp
    cfl_file.cpp image_reader.cpp image_writer.cpp ismrmrd_file.cpp transform_file.cpp
    apart.cpp crash_notice.cpp whole_file.cpp)
set_target_properties(voxkiln-cli PROPERTIES
    OUTPUT_NAME voxkiln
    CXX_STANDARD 17
    INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
target_include_directories(voxkiln-cli SYSTEM PRIVATE
    ${ITK_INCLUDE_DIRS} ${ISMRMRD_INCLUDE_DIR} ${HDF5_INCLUDE_DIRS} ${GDCM_INCLUDE_DIRS})
target_compile_options(voxkiln-cli PRIVATE ${VOXKILN_WARNINGS})
target_link_libraries(voxkiln-cli PRIVATE
    Voxkiln::voxkiln ${ITK_LIBRARIES} gdcmCommon gdcmDSED gdcmMSFF ${ISMRMRD_LIBRARY} ${HDF5_C_LIBRARIES}
    CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads TIFF::TIFF ZLIB::ZLIB)
# ITK names many more libraries than are used, and each one slows the start.
target_link_options(voxkiln-cli PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--as-needed>)
install(TARGETS voxkiln-cli COMPONENT cli)

if(VOXKILN_BUILD_TESTS)
    enable_testing()
    # They are reported as skipped until scripts/setup-python has installed pytest.
    foreach(part IN ITEMS inputs outputs manual)
        add_test(NAME command/${part} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
            COMMAND sh -c "test -x $0 || exit 77; $0 $1" .deps/venv/bin/pytest tests/python/test_command_${part}.py)
        set_tests_properties(command/${part} PROPERTIES
            SKIP_RETURN_CODE 77 ENVIRONMENT "VOXKILN_COMMAND=$<TARGET_FILE:voxkiln-cli>")
    endforeach()
endif()
