"""An image as its file's header describes it, and as a format's writer gets it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...grid import from_4x4
from ..errors import FileError

Matrix = NDArray[np.float64]

#: Axes that differ by this share of their length are the same. A NIfTI quaternion in single
#: precision is off by up to 1.2e-3, near a half turn.
ROUNDING = 2e-3

_MILLIMETRES = {
    **dict.fromkeys(["", "unknown", "pixel", "px", "mm", "millimeter", "millimetre"], 1.0),
    **dict.fromkeys(["m", "meter", "metre"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 10.0),
    **dict.fromkeys(["um", "\N{GREEK SMALL LETTER MU}m", "micron", "micrometer"], 1e-3),
    "micrometre": 1e-3,
    **dict.fromkeys(["nm", "nanometer", "nanometre"], 1e-6),
}
_SECONDS = {"ms": 1e-3, "msec": 1e-3, "us": 1e-6, "usec": 1e-6, "min": 60.0}


@dataclass(frozen=True)
class StoredImage:
    """`read` gives the axes of `shape`, then one of volumes and one of components.

    The matrix takes indices to LPS in millimetres.
    """

    shape: tuple[int, ...]
    matrix: Matrix
    files: tuple[Path, ...]
    read: Callable[[], NDArray[Any]]
    volumes: int = 1
    components: int = 1
    time_step: float = 1.0
    is_colour: bool = False
    #: Takes the components of a displacement to LPS, if they are in another frame.
    vector_frame: Matrix | None = None
    #: Why its values are no displacements of ITK's kind, though their layout may be right.
    foreign_field: str | None = None
    #: See `Grid`.
    is_oriented: bool = True


@dataclass(frozen=True)
class Contents:
    """Voxels in a type that the format holds. A further axis has volumes, or a vector's parts."""

    voxels: NDArray[Any]
    matrix: Matrix
    time_step: float = 1.0
    is_vector: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.voxels.shape[: len(self.matrix) - 1]

    @property
    def is_series(self) -> bool:
        return self.voxels.ndim > len(self.shape) and not self.is_vector


def damaged(sign: str) -> FileError:
    return FileError(f"it is truncated or damaged: {sign}")


def millimetres_in(unit: str) -> float:
    try:
        return _MILLIMETRES[unit.strip().casefold().removesuffix("s")]
    except KeyError:
        raise FileError(f'its unit of length, "{unit}", is not supported') from None


def in_seconds(step: float, unit: str) -> float:
    """Many files leave the time between volumes at zero, or out."""
    return abs(float(step)) * _SECONDS.get(unit, 1.0) if 0 < abs(step) < math.inf else 1.0


def count_volumes(sizes: Sequence[int]) -> int:
    """From the sizes of the axes that hold neither space nor components."""
    if sum(size > 1 for size in sizes) > 1:
        raise FileError(f"volumes along several axes, of sizes {list(sizes)}, are not supported")
    return math.prod(sizes)


def looks_like_colour(dtype: np.dtype[Any], components: int) -> bool:
    """SimpleITK saves colour as vectors, and no displacement is in bytes."""
    return dtype == np.uint8 and components in (3, 4)


def with_normal(matrix: Matrix) -> Matrix:
    """Gives a 4x4 matrix of one slice a third axis of 1 mm, at right angles to the others."""
    completed = matrix.copy()
    normal = np.cross(matrix[:3, 0], matrix[:3, 1])
    completed[:3, 2] = normal / (np.linalg.norm(normal) or 1)
    return completed


def slice_in_space(shape: Sequence[int], matrix: Matrix) -> tuple[tuple[int, ...], Matrix]:
    """A 2D file with a 3D matrix is 2D if it lies in an axial plane, and else one voxel deep."""
    rise = np.abs(matrix[2, :2])
    if (rise <= ROUNDING * np.linalg.norm(matrix[:3, :2], axis=0)).all():
        return tuple(shape), from_4x4(matrix, 2)
    return (*shape, 1), matrix


def directions(matrix: Matrix) -> Matrix:
    axes = matrix[:-1, :-1]
    return np.asarray(axes / np.linalg.norm(axes, axis=0))


def shear(matrix: Matrix) -> float:
    """The largest cosine between two axes."""
    unit = directions(matrix)
    return float(np.abs(unit.T @ unit - np.eye(len(unit))).max())


def is_grid(matrix: Matrix) -> bool:
    """Whether it is finite, and its axes span the space."""
    with np.errstate(all="ignore"):
        return bool(np.isfinite(matrix).all() and abs(np.linalg.det(directions(matrix))) > 1e-6)
