foreach(job Register Segment Recon)
    SlicerMacroBuildScriptedCLI(NAME Voxkiln${job}Command)
endforeach()

# The launcher lies beside the modules. It is a package, as Slicer takes any script for a module.
set(launcher voxkiln_launcher/__init__.py)
set(folder "${CMAKE_BINARY_DIR}/${Slicer_CLIMODULES_BIN_DIR}")
if(CMAKE_CONFIGURATION_TYPES)
    string(APPEND folder "/$<CONFIG>")
endif()
file(GENERATE OUTPUT "${folder}/${launcher}" INPUT "${CMAKE_CURRENT_SOURCE_DIR}/${launcher}")
install(FILES ${launcher} DESTINATION "${Slicer_INSTALL_CLIMODULES_BIN_DIR}/voxkiln_launcher"
    COMPONENT Runtime)
