import pytest
import slicer
import vtk


@pytest.fixture(autouse=True)
def scene():
    """A new scene as `slicer.mrmlScene`. Any error or warning of Slicer's fails the test."""
    messages = vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(messages)
    slicer.mrmlScene = made = slicer.vtkMRMLScene()
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(made)
    logics = {
        "Colors": slicer.vtkMRMLColorLogic(),
        "Markups": slicer.vtkSlicerMarkupsLogic(),
        "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic(),
    }
    for name, logic in logics.items():
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(made)
        application.SetModuleLogic(name, logic)
    before = messages.GetOutput()
    yield made
    assert messages.GetOutput().removeprefix(before) == ""
