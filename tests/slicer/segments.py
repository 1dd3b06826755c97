"""A scene for the Segment Editor, and its segments as Slicer stores them."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

import scenes
from scenes import add, pose

SHAPE = (90, 30, 26)
GRID = pose(30, (1, 2, 3), (10, -20, 5), (-1, 1.1, 1.2))


def box(*spans):
    mask = np.zeros(SHAPE, bool)
    mask[spans] = True
    return mask


# A long bar, with a brighter band across it, and an island that nothing joins to it.
BAR, ISLAND = box(*np.s_[5:85, 6:16, 8:20]), box(*np.s_[20:30, 21:28, 3:12])
BAND = BAR & box(np.s_[40:46])
LEFT = BAR & box(np.s_[:40])


def at(i, j, k):
    return scenes.mapped(GRID, np.array([i, j, k]))


IN_BAR, IN_ISLAND = at(12, 10, 14), at(25, 24, 7)


def oriented(voxels, matrix, first=(0, 0, 0)):
    data = slicer.vtkOrientedImageData()
    data.SetExtent(np.stack([first, np.add(first, voxels.shape) - 1], 1).ravel())
    data.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(matrix))
    data.GetPointData().SetScalars(numpy_to_vtk(voxels.astype(np.uint8).ravel("F"), deep=True))
    return data


def points_of(node, segment="target"):
    """Where Slicer shows a segment's voxels, from the labelmap that it stores."""
    segment = node.GetSegmentation().GetSegment(segment)
    data, matrix = segment.GetRepresentation("Binary labelmap"), vtk.vtkMatrix4x4()
    if data.IsEmpty():
        return np.empty((0, 3))
    data.GetImageToWorldMatrix(matrix)
    labels = vtk_to_numpy(data.GetPointData().GetScalars()).reshape(data.GetDimensions()[::-1]).T
    indices = np.argwhere(labels == segment.GetLabelValue()) + data.GetExtent()[::2]
    own = scenes.mapped(slicer.util.arrayFromVTKMatrix(matrix), indices)
    return scenes.between(node, None, own)


def mask_of(node, segment="target"):
    indices = scenes.mapped(np.linalg.inv(GRID), points_of(node, segment))
    assert np.allclose(indices, indices.round(), atol=1e-3)
    return box(*indices.round().astype(int).T)


def previewed(fill):
    node = fill.preview.node
    return mask_of(node, node.GetSegmentation().GetNthSegmentID(0))


def add_editor():
    volume = scenes.add_volume("scan", (100 * (BAR | ISLAND) + 20 * BAND).astype(np.int16), GRID)
    node, editor = add("Segmentation", "labels"), add("SegmentEditor")
    node.CreateDefaultDisplayNodes()
    node.GetSegmentation().AddEmptySegment("target")
    editor.SetAndObserveSegmentationNode(node)
    editor.SetAndObserveSourceVolumeNode(volume)
    editor.SetSelectedSegmentID("target")
    return editor


def same_but_edges(found, truth):
    """The front rounds off a box's edges, and keeps each face."""
    padded = np.pad(truth, 1).astype(int)
    neighbours = sum(np.roll(padded, by, axis) for by in (-1, 1) for axis in range(3))
    core = truth & (neighbours[1:-1, 1:-1, 1:-1] >= 5)
    return not (found & ~truth).any() and found[core].all()
