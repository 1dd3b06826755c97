"""Images on a device."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _calls
from ._library import c
from .device import Device, default_device
from .grid import Grid

_NAMES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64")
_TYPES = {np.dtype(name): getattr(c, name.upper()) for name in _NAMES}


class Image(_calls.Handle):
    """A scalar image on a device. It never changes.

    `voxels` is a 2D or 3D array of any strides, with `matrix` from its indices to the world (see
    `Grid`; the default is the identity). Or it is a SimpleITK image, which brings its own geometry
    and is indexed x, y, z.
    """

    def __init__(
        self, voxels: Any, matrix: ArrayLike | None = None, *, device: Device | None = None
    ) -> None:
        array, own_matrix = _unwrap(voxels)
        array = _supported(array)
        matrix = own_matrix if matrix is None else matrix
        # The library wants the fastest axis first, but a single slice must stay its third.
        strides = [abs(s) for s, side in zip(array.strides, array.shape, strict=True) if side > 1]
        is_slice = array.ndim == 3 and 1 in array.shape[::2]
        fortran = array.shape[2] == 1 if is_slice else strides[:1] < strides[-1:]
        self.grid = Grid(array.shape, np.array(matrix, np.float64), fortran)
        self.device = device or default_device()
        geometry, kind = ctypes.byref(self.grid._geometry()), _TYPES[array.dtype]
        memory = (array.ctypes.data, self._strides(array))
        super().__init__("image", c.image_create, self.device, geometry, kind, *memory)

    @classmethod
    def _made(
        cls, device: Device, like: Grid, make: Callable[..., int], *arguments: object
    ) -> Image:
        """An image that the library makes, with its axes in the order of `like`."""
        image = cls.__new__(cls)
        _calls.Handle.__init__(image, "image", make, *arguments)
        image.device = device
        image.grid = like._like(_calls.get(c.geometry, c.image_get_geometry, image))
        return image

    def numpy(self) -> NDArray[Any]:
        """Copies the voxels to the host."""
        kind = _calls.get(c.type, c.image_get_type, self).value
        dtype = next(dtype for dtype, number in _TYPES.items() if number == kind)
        array = np.empty(self.grid.shape, dtype, order="F" if self.grid.fortran else "C")
        _calls.check(c.image_read(self, kind, array.ctypes.data, self._strides(array)))
        return array

    def simpleitk(self) -> Any:
        """Copies the voxels and the geometry to a SimpleITK image."""
        image = importlib.import_module("SimpleITK").GetImageFromArray(self.numpy().T)
        return self.grid._placed(image)

    def _strides(self, array: NDArray[Any]) -> Any:
        return (ctypes.c_int64 * 3)(*self.grid._ordered(array.strides, 0))


def as_image(given: Any, device: Device | None) -> Image:
    """An `Image` as it is, or else a new one."""
    return given if isinstance(given, Image) else Image(given, device=device)


def as_overlay(given: Any, image: Image) -> Image | None:
    """A mask or the like for `image`. A bare array must have its shape, and takes its matrix."""
    if given is None or isinstance(given, Image) or _is_simpleitk(given):
        return None if given is None else as_image(given, image.device)
    if np.shape(given) != image.grid.shape:
        raise _calls.ArgumentError(
            f"an array of shape {np.shape(given)} does not suit an image of shape "
            f"{image.grid.shape}; give an Image with a matrix of its own"
        )
    return Image(given, image.grid.matrix, device=image.device)


def _is_simpleitk(given: Any) -> bool:
    return type(given).__module__.startswith("SimpleITK")


def _unwrap(voxels: Any) -> tuple[NDArray[Any], NDArray[np.float64]]:
    if not _is_simpleitk(voxels):
        array = np.asarray(voxels)
        return array, np.eye(array.ndim + 1)
    if voxels.GetNumberOfComponentsPerPixel() != 1:
        raise _calls.ArgumentError("the image has colour or vector voxels; give one component")
    dimensions = voxels.GetDimension()
    matrix = np.eye(dimensions + 1)
    matrix[:-1, :-1] = np.reshape(voxels.GetDirection(), (dimensions, -1)) * voxels.GetSpacing()
    matrix[:-1, -1] = voxels.GetOrigin()
    return importlib.import_module("SimpleITK").GetArrayViewFromImage(voxels).T, matrix


def _supported(array: NDArray[Any]) -> NDArray[Any]:
    """The array in a type that the library takes, changed at most by rounding to float32."""
    if array.dtype.kind not in "biuf":
        raise _calls.ArgumentError(f"voxels of type {array.dtype} are not real numbers")
    dtype = np.dtype(np.uint8) if array.dtype == bool else array.dtype.newbyteorder("=")
    if dtype not in _TYPES:
        fits = dtype.kind != "f" and np.array_equal(array, array.astype(np.int32))
        dtype = np.dtype(np.int32 if fits else np.float32)
    return np.require(array, dtype, ["ALIGNED"])
