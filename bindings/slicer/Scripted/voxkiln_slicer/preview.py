"""Shows a region in Slicer's views, without touching the user's segmentation."""

from __future__ import annotations

from typing import Any

import slicer

LABELMAP = slicer.vtkSegmentationConverter.GetSegmentationBinaryLabelmapRepresentationName()


class Preview:
    """A segmentation node that no selector lists and no saved scene holds."""

    def __init__(self) -> None:
        self.node: Any = None

    def show(self, labelmap: Any, beside: Any, segment_id: str) -> None:
        """Shows `labelmap` in the frame of the segmentation `beside`, in a segment's colour."""
        if self.node is None or self.node.GetScene() is None:
            self.node = _add_node(beside.GetScene())
        self.node.SetAndObserveTransformNodeID(beside.GetTransformNodeID())
        segment = self.node.GetSegmentation().GetNthSegment(0)
        segment.SetColor(beside.GetSegmentation().GetSegment(segment_id).GetColor())
        shown = segment.GetRepresentation(LABELMAP)
        shown.DeepCopy(labelmap)
        shown.Modified()

    def hide(self) -> None:
        if self.node is not None and (scene := self.node.GetScene()) is not None:
            if (display := self.node.GetDisplayNode()) is not None:
                scene.RemoveNode(display)
            scene.RemoveNode(self.node)
        self.node = None


def _add_node(scene: Any) -> Any:
    node, display = slicer.vtkMRMLSegmentationNode(), slicer.vtkMRMLSegmentationDisplayNode()
    node.SetName("Voxkiln preview")
    for each in (display, node):
        each.SetHideFromEditors(True)
        each.SetSaveWithScene(False)
        scene.AddNode(each)
    node.SetAndObserveDisplayNodeID(display.GetID())
    # Fainter inside than a segment, with a heavier outline.
    display.SetOpacity2DFill(0.3)
    display.SetSliceIntersectionThickness(2)
    segment = slicer.vtkSegment()
    segment.SetName("Preview")
    segment.AddRepresentation(LABELMAP, slicer.vtkOrientedImageData())
    node.GetSegmentation().AddSegment(segment)
    return node
