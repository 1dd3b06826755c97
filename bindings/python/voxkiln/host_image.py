"""Images in the host's memory, as files hold them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calls import ArgumentError
from .grid import Grid

#: Takes points between nibabel's world, RAS, and ITK's and ours, LPS, in either direction.
FLIP_XY = np.diag([-1.0, -1, 1, 1])


def nan_where_masked(voxels: NDArray[Any]) -> NDArray[Any]:
    """A plain array, in floats if any voxel is masked."""
    if np.ma.is_masked(voxels):
        voxels = np.ma.filled(voxels.astype(np.result_type(voxels, np.float32)), np.nan)
    return np.asarray(voxels)


@dataclass(frozen=True, eq=False)
class HostImage:
    """Voxels that are indexed x, y and z, and the matrix from their indices to LPS in millimetres.

    The matrix is 4x4, or 3x3 in 2D. A 3D image may have a fourth axis of volumes, which are
    `time_step` seconds apart. `files` are all that it was read from. Masked voxels become NaN.
    """

    voxels: NDArray[Any]
    matrix: NDArray[np.float64]
    time_step: float = 1.0
    files: tuple[Path, ...] = ()
    #: See `Grid`.
    is_oriented: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "voxels", nan_where_masked(self.voxels))
        if (np.shape(self.matrix), self.voxels.ndim) not in (((3, 3), 2), ((4, 4), 3), ((4, 4), 4)):
            raise ArgumentError(
                f"a matrix of shape {np.shape(self.matrix)} does not suit voxels of shape "
                f"{self.voxels.shape}"
            )

    def in_3d(self) -> HostImage:
        """A 2D image as one slice at z = 0, and any other as it is."""
        if self.voxels.ndim > 2:
            return self
        return replace(self, voxels=self.voxels[..., None], matrix=self.grid.in_3d().matrix)

    @property
    def grid(self) -> Grid:
        """That of one volume."""
        return Grid(self.voxels.shape[:3], self.matrix, True, "voxkiln.io", self.is_oriented)
