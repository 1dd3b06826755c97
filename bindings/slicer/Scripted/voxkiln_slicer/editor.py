"""What a Segment Editor's settings mean for a fill."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk

import voxkiln

from .images import read_oriented
from .preview import LABELMAP
from .transforms import ancestors


def check(editor: Any) -> None:
    """Refuses a `vtkMRMLSegmentEditorNode` that has nothing to edit."""
    node = editor.GetSegmentationNode()
    if node is None or editor.GetSourceVolumeNode() is None:
        raise voxkiln.ArgumentError("choose a segmentation and a source volume")
    if node.GetSegmentation().GetSegment(editor.GetSelectedSegmentID() or "") is None:
        raise voxkiln.ArgumentError("select a segment")
    if node.GetSegmentation().GetSourceRepresentationName() != LABELMAP:
        raise voxkiln.ArgumentError(
            f'"{node.GetName()}" cannot be edited until its source representation is a labelmap'
        )


def source_state(editor: Any) -> object:
    """Changes whenever a `Source` would."""
    node, volume = editor.GetSegmentationNode(), editor.GetSourceVolumeNode()
    if node is None or volume is None or (data := volume.GetImageData()) is None:
        return None
    parameter = slicer.vtkSegmentationConverter.GetReferenceImageGeometryParameterName()
    geometry = node.GetSegmentation().GetConversionParameter(parameter)
    parents = [
        [(parent, parent.GetTransformToWorldMTime()) for parent in ancestors(each)]
        for each in (node, volume)
    ]
    return node, geometry, volume, volume.GetMTime(), data.GetMTime(), parents


def area_state(editor: Any) -> object:
    """Changes whenever the selected segment or the editable area may have."""
    state = [editor.GetSelectedSegmentID(), editor.GetMaskMode(), editor.GetMaskSegmentID()]
    state += [editor.GetSourceVolumeIntensityMask(), editor.GetSourceVolumeIntensityMaskRange()]
    if (node := editor.GetSegmentationNode()) is not None:
        segmentation, display = node.GetSegmentation(), node.GetDisplayNode()
        for name in segmentation.GetSegmentIDs():
            labelmap = segmentation.GetSegment(name).GetRepresentation(LABELMAP)
            state += [name, labelmap and labelmap.GetMTime()]
            state.append(display and display.GetSegmentVisibility(name))
    return state


class Source:
    """The source volume on the segmentation's grid, where Slicer's own effects work too."""

    def __init__(self, editor: Any) -> None:
        self._editor, self._node = editor, editor.GetSegmentationNode()
        volume = editor.GetSourceVolumeNode()
        if volume.GetImageData() is None:
            raise voxkiln.ArgumentError(f'"{volume.GetName()}" has no voxels')
        self._logic = slicer.vtkSlicerSegmentEditorLogic()
        self._logic.SetMRMLScene(editor.GetScene())
        self._logic.SetSegmentEditorNode(editor)
        if not self._logic.GetReferenceImageGeometryString():
            self._node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        if not self._logic.UpdateAlignedSourceVolume():
            raise voxkiln.Error(f'Slicer could not put "{volume.GetName()}" on the segments\' grid')
        self.data = self._logic.GetAlignedSourceVolume()
        self.image = voxkiln.Image(*read_oriented(self.data))

    def index(self, ras: Sequence[float]) -> tuple[int, ...]:
        """The voxel that Slicer shows at a point of the world."""
        from_world = vtk.vtkGeneralTransform()
        parent = self._node.GetParentTransformNode()
        slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(None, parent, from_world)
        own = [*from_world.TransformDoublePoint(*ras), 1]
        index = np.floor(np.linalg.solve(self.image.grid.matrix, own)[:3] + 0.5)
        if not ((index >= 0) & (index < self.image.grid.shape)).all():
            raise voxkiln.ArgumentError("the click is outside the segmentation's geometry")
        return tuple(map(int, index))

    def locked(self) -> Any:
        """An array that is true outside the editable area, or None if all is editable."""
        editor = self._editor
        by_intensity = editor.GetSourceVolumeIntensityMask()
        if editor.GetMaskMode() == self._node.EditAllowedEverywhere and not by_intensity:
            return None
        mask = slicer.vtkOrientedImageData()
        segments = (editor.GetSelectedSegmentID(), editor.GetMaskSegmentID() or "")
        limits = (self.data, list(editor.GetSourceVolumeIntensityMaskRange())) * by_intensity
        if not self._node.GenerateEditMask(
            mask, editor.GetMaskMode(), self.data, *segments, *limits
        ):
            raise voxkiln.Error("Slicer could not work out the editable area")
        return read_oriented(mask)[0] != 0

    def add(self, labelmap: Any) -> None:
        """Adds to the selected segment, under the editor's rule for overwriting others."""
        segment, mode = self._editor.GetSelectedSegmentID(), self._logic.ModificationModeAdd
        per_segment, bypass_masking = True, False
        self._logic.ModifySegmentByLabelmap(
            self._node, segment, labelmap, mode, per_segment, bypass_masking
        )
