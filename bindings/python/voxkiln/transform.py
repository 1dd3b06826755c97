"""Maps from the fixed image's world to the moving image's."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _calls
from ._library import c
from .device import Device, default_device
from .foreign import unmasked
from .grid import Grid, from_4x4, to_4x4
from .image import Image, as_image, is_bare, require_placed
from .labels import KEEPING_VALUES, Interpolation, default_interpolation


@dataclass(frozen=True)
class Residual:
    """How far points end from where they began, after a transform and its inverse."""

    mean: float
    max: float

    @classmethod
    def total(cls, parts: Sequence[Residual]) -> Residual:
        """An estimate for a chain, from those of its parts."""
        return cls(sum(part.mean for part in parts), sum(part.max for part in parts))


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
            view[...] = unmasked("field", vectors)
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

    @property
    def field_grid(self) -> Grid | None:
        """The nodes of `u`, if there is one."""
        geometry = _calls.get(c.geometry, c.transform_get_field_grid, self)
        like = Grid((1,) * self.dimensions, self.matrix, fortran=True)
        return like._like(geometry) if geometry.size[0] else None

    def field(self) -> tuple[Grid, NDArray[np.float32]] | None:
        """Copies `u` to the host, if there is one."""
        if not (grid := self.field_grid):
            return None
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
        given = np.asarray(unmasked("points", points), np.float64)
        if given.shape[-1:] != (self.dimensions,):
            raise _calls.ArgumentError(f"points of shape {given.shape} are not {self.dimensions}D")
        padded = np.zeros((*given.shape[:-1], 3))
        padded[..., : self.dimensions] = given
        _calls.check(c.transform_map_points(self, padded.ctypes, padded.size // 3, padded.ctypes))
        return padded[..., : self.dimensions]

    def resample(
        self,
        moving: Any,
        grid: Grid,
        interpolation: Interpolation | None = None,
        outside: float = 0,
    ) -> Image:
        """`moving` at the mapped voxels of `grid`. "nearest" and "label" keep its type.

        The default is "label" for a label map, and otherwise "linear".
        """
        require_placed("moving", is_bare(moving), grid)
        self._require_reach(grid)
        image = as_image(moving, self.device)
        interpolation = interpolation or default_interpolation(image.numpy())
        if image._has_rounded_labels and interpolation in KEEPING_VALUES:
            raise _calls.ArgumentError(
                "moving has values past 32 bits, which only voxkiln.io.resample keeps"
            )
        how = _calls.constant("interpolation", "INTERPOLATION_", interpolation)
        arguments = (image, ctypes.byref(grid._geometry()), how, outside)
        return Image._made(self.device, grid, c.transform_resample, self, *arguments)

    def then(self, second: Transform, grid: Grid | None = None) -> Transform:
        """The map `x -> second(self(x))`. With two fields, it holds at the voxels of `grid`."""
        geometry = None if grid is None else ctypes.byref(grid._geometry())
        dimensions = max(self.dimensions, second.dimensions)
        if any(each.dimensions < dimensions and each.field_grid for each in (self, second)):
            raise _calls.ArgumentError("a 2D field cannot be joined with a 3D transform")
        return Transform._made(self.device, dimensions, c.transform_compose, self, second, geometry)

    def displacements(self, grid: Grid) -> NDArray[np.float32]:
        """How far the whole map moves each voxel of `grid`. The last axis has the components."""
        count, moves = len(grid.shape), self.matrix - np.eye(self.dimensions + 1)
        if count != self.dimensions:
            raise _calls.ArgumentError(f"a grid of shape {grid.shape} is not {self.dimensions}D")
        vectors = _vectors(grid)[1]
        if self.field_grid:
            # After another field, even one of zeros, ours is sampled on the grid.
            point = Grid((1,) * count, grid.matrix)
            still = Transform(np.eye(count + 1), (point, _vectors(point)[1]), device=self.device)
            sampled = still.then(self, Grid(grid.shape, grid.matrix, fortran=True)).field()
            assert sampled
            np.matmul(sampled[1], self.matrix[:-1, :-1].T.astype(np.float32), out=vectors)
        *steps, first = (moves @ grid.matrix)[:-1].T
        for step, indices in zip(steps, np.indices(grid.shape, sparse=True), strict=True):
            vectors += (indices[..., None] * step + first / count).astype(np.float32)
        return vectors

    def jacobian(self, grid: Grid) -> Image:
        """The determinant of the Jacobian at the voxels of `grid`."""
        self._require_reach(grid)
        geometry = ctypes.byref(grid._geometry())
        return Image._made(self.device, grid, c.transform_jacobian, self, geometry)

    def inverse(self, grid: Grid) -> tuple[Transform, Residual]:
        """The inverse, with any field on `grid`, which is normally the moving image's."""
        left = c.residual()
        arguments = (self, ctypes.byref(grid._geometry()), ctypes.byref(left))
        inverse = Transform._made(self.device, self.dimensions, c.transform_invert, *arguments)
        return inverse, Residual(left.mean, left.max)

    def _require_reach(self, grid: Grid) -> None:
        """A 2D field lies at z = 0, and would leave every other slice as it is."""
        if self.dimensions == 2 and len(grid.shape) == 3 and self.field_grid:
            heights = grid.matrix[2] * [*(side - 1 for side in grid.shape), 1]
            if np.abs(heights).sum() >= 0.5:
                raise _calls.ArgumentError(
                    "a 2D field displaces only the plane z = 0, and the 3D grid leaves it"
                )


def _vectors(grid: Grid) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Zeros for a field as the library lays it out, and a view of them with the grid's axes."""
    dimensions = len(grid.shape)
    axes = list(range(dimensions))[:: -1 if grid.fortran else 1]
    memory = np.zeros((*(grid.shape[axis] for axis in axes), 3), np.float32)
    return memory, memory.transpose(*axes, dimensions)[..., :dimensions]
