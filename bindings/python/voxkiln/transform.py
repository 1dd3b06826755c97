"""Maps from the fixed image's world to the moving image's."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _calls
from ._library import c
from .device import Device, default_device
from .grid import Grid, from_4x4, to_4x4
from .image import Image, as_image

Interpolation = Literal["linear", "nearest", "cubic", "label"]


@dataclass(frozen=True)
class Residual:
    """How far points end from where they began, after a transform and its inverse."""

    mean: float
    max: float


class Transform(_calls.Handle):
    """The map `x -> A(x + u(x))` from fixed to moving world points, as in ITK.

    `matrix` is `A`. `field` is `u`: a grid, and an array of its shape with one more axis for the
    vectors' components.
    """

    def __init__(
        self,
        matrix: ArrayLike,
        field: tuple[Grid, ArrayLike] | None = None,
        *,
        device: Device | None = None,
    ) -> None:
        self.device = device or default_device()
        self.dimensions = 2 if np.shape(matrix) == (3, 3) else 3
        rows = to_4x4("matrix", matrix, self.dimensions)
        geometry, packed = None, None
        if field is not None:
            grid, vectors = field
            if np.shape(vectors) != (*grid.shape, self.dimensions):
                raise _calls.ArgumentError(f"field: {np.shape(vectors)} does not suit {grid.shape}")
            memory, view = _vectors(grid)
            view[...] = vectors
            geometry, packed = ctypes.byref(grid._geometry()), memory.ctypes
        super().__init__(
            "transform", c.transform_create, self.device, rows.ctypes, geometry, packed
        )

    @classmethod
    def _made(
        cls, device: Device, dimensions: int, make: Callable[..., int], *arguments: object
    ) -> Transform:
        transform = cls.__new__(cls)
        transform.device, transform.dimensions = device, dimensions
        _calls.Handle.__init__(transform, "transform", make, *arguments)
        return transform

    @property
    def matrix(self) -> NDArray[np.float64]:
        """`A`: 4x4, or 3x3 in 2D."""
        return from_4x4(
            _calls.get(ctypes.c_double * 16, c.transform_get_matrix, self), self.dimensions
        )

    def field(self) -> tuple[Grid, NDArray[np.float32]] | None:
        """Copies `u` to the host, if there is one."""
        geometry = _calls.get(c.geometry, c.transform_get_field_grid, self)
        if geometry.size[0] == 0:
            return None
        grid = Grid((1,) * self.dimensions, self.matrix, fortran=True)._like(geometry)
        memory, view = _vectors(grid)
        _calls.check(c.transform_read_field(self, memory.ctypes, memory.size))
        return grid, view

    def simpleitk(self) -> Any:
        """An AffineTransform or, with a field, a CompositeTransform of that and the field."""
        sitk, matrix = importlib.import_module("SimpleITK"), self.matrix
        affine = sitk.AffineTransform(matrix[:-1, :-1].ravel().tolist(), matrix[:-1, -1].tolist())
        if not (field := self.field()):
            return affine
        grid, vectors = field
        array = np.moveaxis(vectors.T, 0, -1).astype(np.float64)
        image = grid._placed(sitk.GetImageFromArray(array, isVector=True))
        return sitk.CompositeTransform([affine, sitk.DisplacementFieldTransform(image)])

    def __call__(self, points: ArrayLike) -> NDArray[np.float64]:
        """Maps world points, whose coordinates are the last axis."""
        given = np.asarray(points, np.float64)
        if given.shape[-1:] != (self.dimensions,):
            raise _calls.ArgumentError(f"points of shape {given.shape} are not {self.dimensions}D")
        padded = np.zeros((*given.shape[:-1], 3))
        padded[..., : self.dimensions] = given
        _calls.check(c.transform_map_points(self, padded.ctypes, padded.size // 3, padded.ctypes))
        return padded[..., : self.dimensions]

    def resample(
        self, moving: Any, grid: Grid, interpolation: Interpolation = "linear", outside: float = 0
    ) -> Image:
        """`moving` at the mapped voxels of `grid`. "nearest" and "label" keep its type."""
        how = _calls.constant("interpolation", "INTERPOLATION_", interpolation)
        arguments = (as_image(moving, self.device), ctypes.byref(grid._geometry()), how, outside)
        return Image._made(self.device, grid, c.transform_resample, self, *arguments)

    def jacobian(self, grid: Grid) -> Image:
        """The determinant of the Jacobian at the voxels of `grid`."""
        geometry = ctypes.byref(grid._geometry())
        return Image._made(self.device, grid, c.transform_jacobian, self, geometry)

    def inverse(self, grid: Grid) -> tuple[Transform, Residual]:
        """The inverse, with any field on `grid`, which is normally the moving image's."""
        left = c.residual()
        arguments = (self, ctypes.byref(grid._geometry()), ctypes.byref(left))
        inverse = Transform._made(self.device, self.dimensions, c.transform_invert, *arguments)
        return inverse, Residual(left.mean, left.max)


def _vectors(grid: Grid) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Zeros for a field as the library lays it out, and a view of them with the grid's axes."""
    dimensions = len(grid.shape)
    axes = list(range(dimensions))[:: -1 if grid.fortran else 1]
    memory = np.zeros((*(grid.shape[axis] for axis in axes), 3), np.float32)
    return memory, memory.transpose(*axes, dimensions)[..., :dimensions]
