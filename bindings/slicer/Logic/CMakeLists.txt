find_package(Voxkiln REQUIRED)
SlicerMacroBuildModuleLogic(
    NAME vtkSlicerVoxkilnModuleLogic
    EXPORT_DIRECTIVE VTK_SLICER_VOXKILN_MODULE_LOGIC_EXPORT
    SRCS vtkSlicerVoxkilnLogic.cpp vtkSlicerVoxkilnLogic.h
    TARGET_LIBRARIES Voxkiln::voxkiln
    DISABLE_WRAP_PYTHON)
