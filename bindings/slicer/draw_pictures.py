"""Draws the pictures of docs/slicer.md into a folder, with Slicer's own slice views.

`scripts/test-slicer --pictures` runs it.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from PIL import Image
from trame_slicer.core import SlicerApp
from trame_slicer.views import SliceView
from vtk.util.numpy_support import vtk_to_numpy

import voxkiln
from voxkiln.io.bart import write_bart
from voxkiln_slicer import Fill, FillSettings, reconstruct, register

COLIN27 = "/usr/share/mricron/templates/ch2.nii.gz"
PIXELS, MILLIMETRES, AXIAL_SLICE = 256, 230, 24

app = SlicerApp()
scene = app.scene
view = SliceView(scene, app.app_logic, "Red")
view.update_size(PIXELS, PIXELS)


def load_head() -> Any:
    (head,) = app.io_manager.load_volumes(COLIN27)
    return head


def shoot(background: Any, foreground: Any = None, centre: Any = (0, -17, AXIAL_SLICE)) -> Any:
    view.set_background_volume_id(background.GetID())
    view.set_foreground_volume_id(foreground and foreground.GetID())
    view.set_foreground_opacity(1)
    view.set_orientation("Axial")
    view.fit_view_to_content()
    view.get_view_node().SetFieldOfView(MILLIMETRES, MILLIMETRES, 1)
    view.get_view_node().JumpSliceByCentering(*centre)
    view.render()
    grab = vtk.vtkWindowToImageFilter()
    grab.SetInput(view.render_window())
    grab.ReadFrontBufferOff()
    grab.Update()
    pixels = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
    return pixels.reshape(PIXELS, PIXELS, 3)[::-1].copy()


def registration() -> list[Any]:
    """The head, turned and bent by Slicer, before and after each model."""
    fixed, moving = load_head(), load_head()
    nodes = np.indices((4, 4, 4)).reshape(3, -1).T * 50.0 - (75, 92, 60)
    turn, source, target = vtk.vtkTransform(), vtk.vtkPoints(), vtk.vtkPoints()
    turn.Translate(9, -6, 4)
    turn.RotateWXYZ(14, 0.2, 0.1, 1)
    random = np.random.default_rng(0)
    for node in nodes:
        source.InsertNextPoint(node)
        target.InsertNextPoint(turn.TransformPoint(node + random.normal(0, 3, 3)))
    spline = vtk.vtkThinPlateSplineTransform()
    spline.SetBasisToR()
    spline.SetSourceLandmarks(source)
    spline.SetTargetLandmarks(target)
    moving.ApplyTransform(spline.GetInverse())
    for volume, colour in [(fixed, "Green"), (moving, "Magenta")]:
        display = volume.GetDisplayNode()
        display.SetAndObserveColorNodeID(f"vtkMRMLColorTableNode{colour}")
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(10, 150)
    blend = scene.GetFirstNodeByClass("vtkMRMLSliceCompositeNode")
    blend.SetCompositing(blend.Add)
    shots, output = [shoot(fixed, moving)], None
    for model in ["rigid", "deformable"]:
        output = register(fixed, moving, output, transform=model).transform
        shots.append(shoot(fixed, moving))
    blend.SetCompositing(blend.Alpha)
    return shots


def fill() -> list[Any]:
    """White matter: growing, finished, and applied where only the patient's right is editable."""
    head = load_head()
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.CreateDefaultDisplayNodes()
    node.SetReferenceImageGeometryParameterFromVolumeNode(head)
    segmentation = node.GetSegmentation()
    segmentation.AddEmptySegment("white", "White matter", (1, 0.6, 0.1))
    editor = scene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
    editor.SetAndObserveSegmentationNode(node)
    editor.SetAndObserveSourceVolumeNode(head)
    editor.SetSelectedSegmentID("white")
    job = Fill(editor, FillSettings(window=(100, 125), leak_radius=1))
    job.click((26, -15, AXIAL_SLICE + 5))
    job.advance()
    shots = [shoot(head)]
    job.finish()
    shots.append(shoot(head))
    left = vtk.vtkCubeSource()
    left.SetBounds(-85, 0, -120, 85, -65, 105)
    left.Update()
    node.AddSegmentFromClosedSurfaceRepresentation(left.GetOutput(), "Left", (0.3, 0.6, 1), "left")
    node.GetDisplayNode().SetSegmentOpacity2DFill("left", 0.3)
    editor.SetMaskMode(node.EditAllowedOutsideAllSegments)
    job.apply()
    shots.append(shoot(head))
    scene.RemoveNode(node)
    return shots


def reconstruction() -> list[Any]:
    """One slice, sampled on 64 spokes, by each method."""
    size, spokes = 230, 64
    # Colin27's axes run along R, A and S from z = -71, and a reconstruction's along L and P.
    plane = slicer.util.arrayFromVolume(load_head())[AXIAL_SLICE + 71, ::-1, ::-1].T
    image = np.pad(plane, [((size - side) // 2, (size - side + 1) // 2) for side in plane.shape])
    angles, radii = np.arange(spokes) * np.pi / spokes, np.arange(-size, size) / 2
    points = np.stack([np.outer(radii, axis) for axis in (np.cos(angles), np.sin(angles))], -1)
    samples = voxkiln.Nufft(points, image.shape).forward(image)
    shots, output = [], scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("trajectory", "kspace")]
        arrays: list[Any] = [np.moveaxis(points, -1, 0), samples[None]]
        for file, array in zip(files, arrays, strict=True):
            write_bart(file, array)
        for method in ["gridding", "cg", "tv"]:
            reconstruct(files[0], files[1], output, method=method)
            output.GetDisplayNode().AutoWindowLevelOff()
            output.GetDisplayNode().SetWindowLevelMinMax(0, 150)
            shots.append(shoot(output, centre=(0, 0, 0)))
    return shots


for draw in (registration, fill, reconstruction):
    picture = Image.fromarray(np.hstack(draw())).quantize(96)
    picture.save(Path(sys.argv[1], f"slicer-{draw.__name__}.png"), optimize=True)
