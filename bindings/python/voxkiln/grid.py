"""Grids of voxels, and how their axes map to the library's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._calls import ArgumentError
from ._library import c

T = TypeVar("T")


def homogeneous(axes: ArrayLike, origin: ArrayLike) -> NDArray[np.float64]:
    """The matrix of `x -> axes @ x + origin`."""
    matrix = np.eye(np.size(origin) + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = axes, origin
    return matrix


def to_4x4(argument: str, matrix: ArrayLike, dimensions: int) -> NDArray[np.float64]:
    """The library's form of a homogeneous matrix, which is 3x3 in 2D."""
    given = np.asarray(matrix, np.float64)
    if given.shape != (dimensions + 1,) * 2:
        side = dimensions + 1
        raise ArgumentError(f"{argument} has shape {given.shape}, not ({side}, {side})")
    full = np.eye(4)
    full[_kept(dimensions)] = given
    return full


def from_4x4(numbers: ArrayLike, dimensions: int) -> NDArray[np.float64]:
    return np.array(numbers, np.float64).reshape(4, 4)[_kept(dimensions)]


def _kept(dimensions: int) -> tuple[NDArray[np.intp], ...]:
    return np.ix_(*[[*range(dimensions), 3]] * 2)


@dataclass(frozen=True, eq=False)
class Grid:
    """An array's shape, and the homogeneous matrix from its indices to the world.

    Column d of the matrix belongs to axis d of the array, as in nibabel. `fortran` says that the
    first axis is the fastest in memory. `source` is the package whose image it came from, if any.
    """

    shape: tuple[int, ...]
    matrix: NDArray[np.float64]
    fortran: bool = False
    source: str | None = None
    #: False for a NIfTI file with neither an sform nor a qform, which FSL lays out in its own way.
    is_oriented: bool = True

    def __post_init__(self) -> None:
        if len(self.shape) not in (2, 3) or min(self.shape) < 0:
            raise ArgumentError(f"an image has 2 or 3 axes, and this one has shape {self.shape}")

    def in_3d(self) -> Grid:
        """A 2D grid as one slice at z = 0, and a 3D one as it is."""
        matrix = to_4x4("matrix", self.matrix, len(self.shape))
        fortran = self.fortran or len(self.shape) == 2
        return replace(self, shape=(*self.shape, 1)[:3], matrix=matrix, fortran=fortran)

    def misses(self, other: Grid) -> bool:
        """Whether it lies wholly beyond one of the other's faces, or the reverse."""

        def is_beyond(a: Grid, b: Grid) -> bool:
            steps = np.linalg.solve(b.matrix, a.matrix)[:3]
            centre = steps @ [*(np.subtract(a.shape, 1) / 2), 1] - np.subtract(b.shape, 1) / 2
            return bool(np.any(2 * np.abs(centre) >= np.abs(steps[:, :3]) @ a.shape + b.shape))

        return is_beyond(self.in_3d(), other.in_3d()) or is_beyond(other.in_3d(), self.in_3d())

    def _ordered(self, each_axis: Sequence[T], third: T) -> list[T]:
        """A value for each of our axes, along the library's i, j and k."""
        if len(each_axis) != len(self.shape):
            raise ArgumentError(f"{each_axis} does not suit an image of shape {self.shape}")
        return [*each_axis[:: 1 if self.fortran else -1], third][:3]

    def _unordered(self, ijk: Sequence[T]) -> tuple[T, ...]:
        return tuple(ijk[: len(self.shape)][:: 1 if self.fortran else -1])

    def _geometry(self) -> Any:
        dimensions = len(self.shape)
        columns = [*self._ordered(range(dimensions), 2), 3]
        matrix = to_4x4("matrix", self.matrix, dimensions)[:, columns]
        return c.geometry(tuple(self._ordered(self.shape, 1)), tuple(matrix.ravel()))

    def _placed(self, image: Any) -> Any:
        """Gives a SimpleITK image our geometry."""
        axes, origin = self.matrix[:-1, :-1], self.matrix[:-1, -1]
        spacing = np.linalg.norm(axes, axis=0)
        image.SetOrigin(origin.tolist())
        image.SetSpacing(spacing.tolist())
        image.SetDirection((axes / spacing).ravel().tolist())
        return image

    def _like(self, geometry: Any) -> Grid:
        """One of the library's grids, with its axes in our order."""
        dimensions = len(self.shape)
        columns = [*self._unordered(range(3)), dimensions]
        matrix = from_4x4(geometry.index_to_world, dimensions)[:, columns]
        return Grid(self._unordered(list(geometry.size)), matrix, self.fortran, self.source)
