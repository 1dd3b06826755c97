"""Slicer's volumes and labelmaps as arrays, which are indexed i, j, k, and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray
from vtk.util import numpy_support

from voxkiln import ArgumentError

from .transforms import Matrix, read_matrix, translation

#: Voxels, and the matrix from their indices to their node's own RAS.
Placed = tuple[NDArray[Any], Matrix]


def _placed(data: Any, matrix: Matrix) -> Placed:
    """A view of the voxels. An extent need not start at 0, and an array does."""
    values = numpy_support.vtk_to_numpy(data.GetPointData().GetScalars())
    voxels = values.reshape(data.GetDimensions(), order="F")
    return voxels, matrix @ translation(data.GetExtent()[::2])


def read_oriented(data: Any) -> Placed:
    """From a `vtkOrientedImageData`."""
    return _placed(data, read_matrix(data.GetImageToWorldMatrix))


def read_volume(node: Any) -> Placed:
    data = node.GetImageData()
    if data is None or data.GetPointData().GetScalars() is None or not data.GetNumberOfPoints():
        raise ArgumentError(f'"{node.GetName()}" has no scalar voxels')
    if data.GetNumberOfScalarComponents() != 1:
        raise ArgumentError(
            f'"{node.GetName()}" has colour or vector voxels; '
            "convert it with the module Vector to Scalar Volume"
        )
    return _placed(data, read_matrix(node.GetIJKToRASMatrix))


def read_mask(node: Any) -> Placed:
    """Where a volume is not zero, or where any segment of a segmentation is."""
    empty = ArgumentError(f'the mask "{node.GetName()}" is empty')
    if node.IsA("vtkMRMLSegmentationNode"):
        merged = slicer.vtkOrientedImageData()
        if node.GetSegmentation().GetNumberOfSegments():
            node.CreateBinaryLabelmapRepresentation()
            extent = slicer.vtkSegmentation.EXTENT_UNION_OF_EFFECTIVE_SEGMENTS_PADDED
            node.GenerateMergedLabelmapForAllSegments(merged, extent)
        if merged.IsEmpty():
            raise empty
        voxels, matrix = read_oriented(merged)
    else:
        voxels, matrix = read_volume(node)
    if not voxels.any():
        raise empty
    return voxels != 0, matrix


def _store(data: Any, voxels: NDArray[Any], first: Sequence[int]) -> None:
    spans = zip(first, voxels.shape, strict=True)
    data.SetExtent([end for start, side in spans for end in (start, start + side - 1)])
    data.GetPointData().SetScalars(numpy_support.numpy_to_vtk(voxels.ravel("F"), deep=True))


def write_volume(node: Any, voxels: NDArray[Any], matrix: Matrix, parent: str | None) -> None:
    """Replaces a volume's voxels, geometry and parent transform."""
    data = vtk.vtkImageData()
    _store(data, voxels, (0, 0, 0))
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(matrix))
    node.SetAndObserveImageData(data)
    node.SetAndObserveTransformNodeID(parent)
    node.CreateDefaultDisplayNodes()


def part_of(whole: Any, voxels: NDArray[Any], first: Sequence[int]) -> Any:
    """A `vtkOrientedImageData` on the lattice of `whole`, from its array's index `first`."""
    data = slicer.vtkOrientedImageData()
    data.SetOrigin(whole.GetOrigin())
    data.SetSpacing(whole.GetSpacing())
    data.CopyDirections(whole)
    _store(data, voxels, np.add(first, whole.GetExtent()[::2]).tolist())
    return data
