"""Resamples whatever an image file holds: several volumes, and labels of any type."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._calls import ArgumentError, Progress
from ..grid import Grid
from ..host_image import HostImage
from ..image import Image
from ..labels import KEEPING_VALUES, Interpolation, default_interpolation, in_32_bits
from ..transform import Transform


class Resampler:
    """An image that is ready to be resampled, which tells beforehand what the result will be."""

    def __init__(
        self, image: HostImage, grid: Grid, interpolation: Interpolation | None, outside: float
    ) -> None:
        has_volumes = image.voxels.ndim == 4
        self.grid = grid.in_3d() if has_volumes else grid
        self.shape = self.grid.shape + image.voxels.shape[3:]
        self.interpolation = interpolation or default_interpolation(image.voxels)
        self.dtype: np.dtype[Any] = np.dtype(np.float32)
        self._image, self._voxels, self._outside = image, image.voxels, outside
        #: Labels past 32 bits, in order. The device gets their places in this list.
        self._labels: NDArray[Any] | None = None
        if self.interpolation in KEEPING_VALUES:
            self._keep_values(is_guess=interpolation is None)

    def through(self, transform: Transform, progress: Progress | None = None) -> HostImage:
        result = np.empty(self.shape, self.dtype, order="F")
        volumes = list(np.ndindex(self.shape[3:]))
        for done, volume in enumerate(volumes, 1):
            moving = Image(
                self._voxels[(..., *volume)], self._image.matrix, device=transform.device
            )
            moved = transform.resample(moving, self.grid, self.interpolation, self._outside).numpy()
            if self._labels is not None:
                moved = self._labels[moved]
            if len(volumes) == 1:
                result = moved.reshape(self.shape).astype(self.dtype, copy=False)
            else:
                result[(..., *volume)] = moved
            if progress:
                progress(done / len(volumes))
        return HostImage(result, self.grid.matrix, self._image.time_step)

    def _keep_values(self, is_guess: bool) -> None:
        voxels = self._voxels
        if is_guess and not _holds(voxels.dtype, self._outside):
            voxels = voxels.astype(np.float64)
        narrow = in_32_bits(voxels) if voxels.itemsize == 8 else voxels
        if narrow is None and voxels.dtype.kind == "f" and np.any(voxels % 1 > 0):
            narrow = voxels.astype(np.float32)
        if narrow is not None:
            self._voxels, self.dtype = narrow, narrow.dtype.newbyteorder("=")
            return
        if not _holds(voxels.dtype, self._outside):
            raise ArgumentError(f"outside: {voxels.dtype} cannot hold {self._outside}")
        outside = voxels.dtype.type(self._outside)
        self._labels, self.dtype = np.union1d(voxels, outside), voxels.dtype
        self._voxels = np.searchsorted(self._labels, voxels).astype(np.int32)
        self._outside = int(np.searchsorted(self._labels, outside))


def _holds(dtype: np.dtype[Any], value: float) -> bool:
    if dtype.kind not in "iu":
        return True
    return float(value).is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max


def resample(
    image: HostImage,
    transform: Transform,
    grid: Grid,
    interpolation: Interpolation | None = None,
    outside: float = 0,
) -> HostImage:
    """Like `Transform.resample`, for each volume, and with labels of any size."""
    return Resampler(image, grid, interpolation, outside).through(transform)
