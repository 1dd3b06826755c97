"""Label maps, whose values must not be blended or rounded."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Interpolation = Literal["linear", "nearest", "cubic", "label"]

#: The interpolations whose results have only the image's own values, in its type.
KEEPING_VALUES = ("nearest", "label")

_SAMPLES = 1 << 16
# No image of intensities has as few values as this.
_FEW_VALUES = 32
# A file's scaling can leave a label this far from a whole number.
_ROUNDING = 1e-3


def is_label_map(voxels: NDArray[Any]) -> bool:
    """Whether these are whole numbers, of which there are few or most fill patches.

    Each value has one vote, so that a CT's padding and clipped air do not outvote its tissue.
    """
    if voxels.size == 0:
        return False
    flat = voxels.ravel("K")
    # Only voxels that differ from the first are sampled, as a label map may be almost empty.
    differs = flat == flat if np.isnan(flat[0]) else flat != flat[0]
    step = np.count_nonzero(differs) // _SAMPLES | 1
    places = np.flatnonzero(differs[::step]) * step
    places = places[np.isfinite(flat[places])]
    values, which = np.unique(flat[places], return_inverse=True)
    if flat.dtype.kind == "f" and np.any(np.abs(values - np.rint(values)) > _ROUNDING):
        return False
    if len(values) <= _FEW_VALUES:
        return True
    row = min((abs(s), n) for s, n in zip(voxels.strides, voxels.shape, strict=True) if n > 1)[1]
    beside = (places + np.array([[1], [row]])) % flat.size
    votes = np.where(flat[beside] == flat[places], 1, -1) * differs[beside]
    return bool(np.mean(np.bincount(which, votes.sum(axis=0)) >= 0) > 0.5)


def default_interpolation(voxels: NDArray[Any]) -> Interpolation:
    return "label" if is_label_map(voxels) else "linear"


def in_32_bits(voxels: NDArray[Any]) -> NDArray[Any] | None:
    """64-bit voxels in a type that the device holds, if one changes no value."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.float32, np.int32, np.uint32)[voxels.dtype.kind != "f" :]:
            narrow = voxels.astype(dtype)
            if np.array_equal(narrow, voxels, equal_nan=dtype is np.float32):
                return narrow
    return None
