"""Arrays of real or complex floats on a device."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _calls
from ._library import c
from .device import Device, default_device
from .foreign import unmasked
from .grid import Grid
from .image import Image


class Buffer(_calls.Handle):
    """An array of float32 or complex64 that stays on a device between calls."""

    def __init__(self, values: ArrayLike, *, device: Device | None = None) -> None:
        dtype = np.complex64 if np.iscomplexobj(values) else np.float32
        array = np.require(unmasked("values", values), dtype, ["C_CONTIGUOUS", "ALIGNED"])
        self._describe(device or default_device(), array.shape, dtype)
        super().__init__("buffer", c.buffer_create, self.device, array.ctypes.data, self._floats())

    @classmethod
    def zeros(
        cls, shape: tuple[int, ...], dtype: DTypeLike = np.complex64, device: Device | None = None
    ) -> Buffer:
        device = device or default_device()
        floats = math.prod(shape) * np.dtype(dtype).itemsize // 4
        return cls._made(device, shape, dtype, c.buffer_create, device, None, floats)

    @classmethod
    def _made(
        cls,
        device: Device,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        make: Callable[..., int],
        *arguments: object,
    ) -> Buffer:
        buffer = cls.__new__(cls)
        buffer._describe(device, shape, dtype)
        _calls.Handle.__init__(buffer, "buffer", make, *arguments)
        return buffer

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Copies the values to the host, into `out` if it is given."""
        array = np.empty(self.shape, self.dtype) if out is None else out
        if (array.shape, array.dtype) != (self.shape, self.dtype) or not array.flags.carray:
            raise _calls.ArgumentError(
                f"out must be a writable C array of {self.dtype}, with shape {self.shape}"
            )
        _calls.check(c.buffer_read(self, array.ctypes.data, self._floats()))
        return array

    def magnitude(self, matrix: ArrayLike | None = None) -> Image:
        """An image of the complex values' magnitudes, without leaving the device."""
        placed = np.eye(len(self.shape) + 1) if matrix is None else np.array(matrix, np.float64)
        grid = Grid(self.shape, placed)
        geometry = ctypes.byref(grid._geometry())
        return Image._made(self.device, grid, c.image_create_magnitude, self, geometry)

    def __copy__(self) -> Buffer:
        return Buffer(self.numpy(), device=self.device)

    def _describe(self, device: Device, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.device, self.shape, self.dtype = device, tuple(shape), np.dtype(dtype)
        if self.dtype not in (np.float32, np.complex64):
            raise _calls.ArgumentError(f"a buffer holds float32 or complex64, not {self.dtype}")

    def _floats(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize // 4


def as_buffer(argument: str, given: ArrayLike | Buffer, dtype: DTypeLike, device: Device) -> Buffer:
    """A `Buffer` of this type as it is, or else a new one."""
    if isinstance(given, Buffer):
        if given.dtype != dtype:
            raise _calls.ArgumentError(f"{argument} holds {given.dtype}, not {np.dtype(dtype)}")
        return given
    try:
        return Buffer(
            unmasked("it", given).astype(dtype, casting="same_kind", copy=False), device=device
        )
    except (_calls.ArgumentError, TypeError) as error:
        raise _calls.ArgumentError(f"{argument}: {error}") from None
