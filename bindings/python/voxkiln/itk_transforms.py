"""SimpleITK's transforms as ours. A B-spline stays ITK's, which evaluates it."""

from __future__ import annotations

import functools
import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calls import ArgumentError
from .device import Device
from .foreign import matrix_of_simpleitk
from .grid import Grid, homogeneous
from .transform import Transform


class Spline:
    """A B-spline transform, which no `Transform` equals everywhere."""

    def __init__(self, itk: Any, device: Device) -> None:
        self.itk, self.device, self.dimensions = itk, device, int(itk.GetDimension())

    def __call__(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        rows = points.reshape(-1, self.dimensions).tolist()
        return np.reshape([self.itk.TransformPoint(row) for row in rows], points.shape)

    @property
    def cells(self) -> Grid:
        """Its domain, with an index of 0 at the first cell's first corner."""
        itk, counts = self.itk, self.itk.GetTransformDomainMeshSize()
        direction = np.reshape(itk.GetTransformDomainDirection(), (self.dimensions, -1))
        axes = direction * itk.GetTransformDomainPhysicalDimensions() / counts
        return Grid(counts, homogeneous(axes, itk.GetTransformDomainOrigin()), fortran=True)

    def after(self, first: Transform | None, grid: Grid) -> Transform:
        """The spline after `first`, at the voxels of `grid`."""
        grid = grid.in_3d() if self.dimensions == 3 else grid
        if {len(grid.shape), (first or self).dimensions} != {self.dimensions}:
            raise ArgumentError(
                f"a {self.dimensions}D B-spline needs images and transforms like it"
            )
        sitk = importlib.import_module("SimpleITK")
        corner = grid._placed(sitk.Image([1] * self.dimensions, sitk.sitkUInt8))
        place = corner.GetOrigin(), corner.GetSpacing(), corner.GetDirection()
        both = sitk.CompositeTransform([self.itk, first.simpleitk()]) if first else self.itk
        field = sitk.TransformToDisplacementField(both, sitk.sitkVectorFloat32, grid.shape, *place)
        return _from_field(field, self.device)


def parts_of(given: Any, device: Device) -> list[Transform | Spline]:
    """In the order in which they act."""
    if not type(given).__module__.startswith("SimpleITK"):
        raise ArgumentError(f"a {type(given).__name__} is not a transform")
    sitk = importlib.import_module("SimpleITK")
    if given.IsLinear():
        return [Transform(_matrix_of(given), device=device)]
    if given.GetTransformEnum() == sitk.sitkComposite:
        composite = sitk.CompositeTransform(given)
        # ITK applies the last one first. The method would fail on kinds that have no Python class.
        nth = functools.partial(sitk._SimpleITK.CompositeTransform_GetNthTransform, composite)
        order = reversed(range(composite.GetNumberOfTransforms()))
        return [part for n in order for part in parts_of(nth(n), device)]
    if given.GetTransformEnum() == sitk.sitkBSplineTransform:
        return [Spline(sitk.BSplineTransform(given), device)]
    try:
        field = sitk.DisplacementFieldTransform(given).GetDisplacementField()
    except RuntimeError:
        raise ArgumentError(
            "velocity fields are not supported; save the displacement field"
        ) from None
    return [_from_field(field, device)]


def _matrix_of(linear: Any) -> NDArray[np.float64]:
    reach = 1024  # Long, so that the offset's rounding does not tilt the axes.
    ends = reach * np.eye(linear.GetDimension() + 1, linear.GetDimension())
    *axes, offset = np.apply_along_axis(linear.TransformPoint, -1, ends)
    return homogeneous((axes - offset).T / reach, offset)


def _from_field(image: Any, device: Device) -> Transform:
    grid = Grid(image.GetSize(), matrix_of_simpleitk(image), fortran=True)
    vectors = importlib.import_module("SimpleITK").GetArrayViewFromImage(image)
    identity = np.eye(len(grid.matrix))
    return Transform(identity, (grid, np.moveaxis(vectors.T, 0, -1)), device=device)
