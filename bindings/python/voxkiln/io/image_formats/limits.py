"""Whether a format holds an image, judged from its shape, matrix and type alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..errors import FileError
from . import Format, format_named
from .pictures import from_floats
from .stored import ROUNDING, Contents, Matrix, directions, is_grid, shear

#: What becomes of floats in a picture.
Floats = Literal["refused", "rounded", "stretched"]

_ADVICE = "try .nii.gz, .nrrd or .mha"


def format_for(path: Path, is_vector: bool = False) -> Format:
    chosen = format_named(path)
    if chosen is None:
        raise FileError(f"no image format has this ending; {_ADVICE}")
    if is_vector and not chosen.holds_vectors:
        raise FileError(f"this format cannot hold vectors; {_ADVICE}")
    return chosen


def require_fit(
    format: Format, shape: tuple[int, ...], matrix: Matrix, dtype: np.dtype[Any], floats: Floats
) -> np.dtype[Any] | None:
    """Gives the narrowest type that loses no value, or None for floats that become a picture.

    `shape` includes any axis of volumes.
    """
    _require_shape(format, shape)
    stored = _stored_type(format, shape, dtype, floats)
    _require_place(format, shape, matrix)
    return stored


def fitted(format: Format, contents: Contents, floats: Floats) -> Contents:
    """As the format's writer takes it."""
    voxels, matrix = contents.voxels, contents.matrix
    shape = contents.shape if contents.is_vector else voxels.shape
    dtype = require_fit(format, shape, matrix, voxels.dtype, floats)
    if dtype is None:
        voxels = from_floats(voxels, floats == "stretched", has_16_bits="u2" in format.types)
    else:
        voxels = voxels.astype(dtype, copy=False)
    if format.grids == "none":
        axes = min(voxels.ndim, format.dimensions)
        voxels = voxels.reshape(shape[:axes])
        matrix = np.diag([*np.linalg.norm(matrix[:-1, :axes], axis=0), 1])
    return replace(contents, voxels=voxels, matrix=matrix)


def _require_shape(format: Format, shape: Sequence[int]) -> None:
    if min(shape) < 1:
        raise FileError("the image has no voxels")
    if len(shape) > 3 and shape[3] > 1 and format.dimensions < 4:
        raise FileError(f"this format cannot hold several volumes; {_ADVICE}")
    if _has_depth(shape) and format.dimensions < 3:
        raise FileError(f"this format holds one slice, and the image is 3D; {_ADVICE}")
    if max(shape) > format.longest_axis:
        raise FileError(
            f"this format cannot hold more than {format.longest_axis} voxels along an axis; "
            "try .nrrd or .mha"
        )


def _require_place(format: Format, shape: Sequence[int], matrix: Matrix) -> None:
    if not is_grid(matrix):
        raise FileError("the image's matrix is singular or not finite")
    if not _keeps_place(format, shape, matrix):
        raise FileError(
            "this format would lose the image's position, orientation or shear; try .nrrd or .mha"
        )


def _keeps_place(format: Format, shape: Sequence[int], matrix: Matrix) -> bool:
    unit, origin = directions(matrix), matrix[:-1, -1]
    slack = ROUNDING * np.linalg.norm(matrix[:-1, :-1], axis=0).min()
    if format.has_single_precision and np.abs(origin.astype(np.float32) - origin).max() > slack:
        return False
    if format.flattens and shape[2:3] == (1,) and abs(origin[2]) > slack:
        return False
    if format.grids == "aligned":
        return bool(np.abs(unit - np.eye(len(unit))).max() <= ROUNDING)
    if format.grids == "right-handed" and _has_depth(shape) and np.linalg.det(unit) < 0:
        return False
    return format.grids in ("any", "none") or shear(matrix) <= ROUNDING


def _has_depth(shape: Sequence[int]) -> bool:
    return len(shape) > 2 and shape[2] > 1


def _stored_type(
    format: Format, shape: Sequence[int], dtype: np.dtype[Any], floats: Floats
) -> np.dtype[Any] | None:
    if dtype.kind == "f" and format.dimensions == 2 and floats != "refused":
        return None
    if format.is_lossy:
        raise FileError(f"{format.name} would change the voxels' values; {_ADVICE}")
    names = format.volume_types if format.volume_types and _has_depth(shape) else format.types
    for candidate in map(np.dtype, names):
        # NumPy calls it safe to take 64-bit integers to floats.
        is_rounded = dtype.kind in "iu" and dtype.itemsize == 8 and candidate.kind == "f"
        if np.can_cast(dtype, candidate) and not is_rounded:
            return candidate
    raise FileError(f"this format cannot hold the voxels' type, {dtype.name}; {_ADVICE}")
