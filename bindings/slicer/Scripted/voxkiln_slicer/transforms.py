"""Slicer's transforms as matrices, and Voxkiln's as Slicer's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike, NDArray
from vtk.util import numpy_support

from voxkiln import ArgumentError, Grid

Matrix = NDArray[np.float64]


def read_matrix(getter: Callable[[Any], object]) -> Matrix:
    """What a method writes into a `vtkMatrix4x4`."""
    matrix = vtk.vtkMatrix4x4()
    getter(matrix)
    return np.array(slicer.util.arrayFromVTKMatrix(matrix), np.float64)


def translation(offset: ArrayLike) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def ancestors(node: Any) -> Iterator[Any]:
    """The transforms above a node, the nearest first."""
    while (node := node.GetParentTransformNode()) is not None:
        yield node


def to_world(node: Any) -> Matrix:
    """From a node's own RAS to where Slicer shows it."""
    parent = node.GetParentTransformNode()
    if parent is None:
        return np.eye(4)
    if not parent.IsTransformToWorldLinear():
        raise ArgumentError(
            f'"{node.GetName()}" is under "{parent.GetName()}", which is not linear or is under '
            "a transform that is not; harden it first"
        )
    return read_matrix(parent.GetMatrixTransformToWorld)


def write_transform(
    node: Any, matrix: Matrix, field: tuple[Grid, NDArray[np.float32]] | None
) -> None:
    """Makes `x -> matrix (x + field(x))` the node's transform from the world."""
    linear = vtk.vtkTransform()
    linear.SetMatrix(matrix.ravel())
    whole = linear
    if field is not None:
        whole = vtk.vtkGeneralTransform()
        whole.PostMultiply()
        whole.Concatenate(_grid_transform(*field))
        whole.Concatenate(linear)
    node.SetAndObserveTransformNodeID(None)
    node.SetAndObserveTransformFromParent(whole)


def _grid_transform(grid: Grid, vectors: NDArray[np.float32]) -> Any:
    spacing = np.linalg.norm(grid.matrix[:3, :3], axis=0)
    direction = np.eye(4)
    direction[:3, :3] = grid.matrix[:3, :3] / spacing
    data = vtk.vtkImageData()
    data.SetDimensions(grid.shape)
    data.SetOrigin(grid.matrix[:3, 3])
    data.SetSpacing(spacing)
    rows = vectors.reshape(-1, 3, order="F").astype(np.float64)
    data.GetPointData().SetScalars(numpy_support.numpy_to_vtk(rows, deep=True))
    transform = slicer.vtkOrientedGridTransform()
    transform.SetDisplacementGridData(data)
    transform.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(direction))
    # The field was found, and is free of folds, under linear interpolation.
    transform.SetInterpolationModeToLinear()
    return transform
