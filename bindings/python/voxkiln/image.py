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
from .foreign import REVERSING, source_of, unwrap
from .grid import Grid
from .host_image import FLIP_XY, nan_where_masked
from .labels import in_32_bits, is_label_map

_NAMES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64")
_TYPES = {np.dtype(name): getattr(c, name.upper()) for name in _NAMES}


class Image(_calls.Handle):
    """A scalar image on a device. It never changes.

    `voxels` is a 2D or 3D array of any strides, with `matrix` from its indices to the world (see
    `Grid`; the default is the identity). Masked voxels become NaN. Or it is an image of SimpleITK,
    ITK, nibabel or `voxkiln.io`, which brings its own geometry, in LPS, and is indexed x, y, z.
    """

    #: Whether it was given labels that 32 bits cannot hold.
    _has_rounded_labels = False

    def __init__(
        self, voxels: Any, matrix: ArrayLike | None = None, *, device: Device | None = None
    ) -> None:
        array, own_matrix = unwrap(voxels, matrix is not None)
        array = self._supported(array)
        matrix = own_matrix if matrix is None else matrix
        # The library wants the fastest axis first, but a single slice must stay its third.
        strides = [abs(s) for s, side in zip(array.strides, array.shape, strict=True) if side > 1]
        is_slice = array.ndim == 3 and 1 in array.shape[::2]
        fortran = array.shape[2] == 1 if is_slice else strides[:1] < strides[-1:]
        self.grid = Grid(array.shape, np.array(matrix, np.float64), fortran, source_of(voxels))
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

    def nibabel(self) -> Any:
        """Copies the voxels and the geometry, from LPS to RAS, to a `nibabel.Nifti1Image`."""
        grid = self.grid.in_3d()
        voxels = self.numpy().reshape(grid.shape)
        return importlib.import_module("nibabel").Nifti1Image(voxels, FLIP_XY @ grid.matrix)

    def _strides(self, array: NDArray[Any]) -> Any:
        return (ctypes.c_int64 * 3)(*self.grid._ordered(array.strides, 0))

    def _supported(self, array: NDArray[Any]) -> NDArray[Any]:
        """The array in a type that the library takes, changed at most by rounding to float32."""
        if array.dtype.kind not in "biuf":
            raise _calls.ArgumentError(f"voxels of type {array.dtype} are not real numbers")
        array = nan_where_masked(array)
        if array.itemsize >= 8 and (array.dtype.kind != "f" or _has_large_labels(array)):
            narrow = in_32_bits(array)
            self._has_rounded_labels = narrow is None
            array = array.astype(np.float32) if narrow is None else narrow
        dtype = np.dtype(np.uint8) if array.dtype == bool else array.dtype.newbyteorder("=")
        return np.require(array, dtype if dtype in _TYPES else np.float32, ["ALIGNED"])


def _has_large_labels(floats: NDArray[Any]) -> bool:
    """Whether rounding to float32 could change a label."""
    reach = max(np.fmax.reduce(floats, None, initial=0), -np.fmin.reduce(floats, None, initial=0))
    return bool(reach > 2**24) and is_label_map(floats)


def as_image(given: Any, device: Device | None) -> Image:
    """An `Image` as it is, or else a new one."""
    return given if isinstance(given, Image) else Image(given, device=device)


def is_bare(given: Any) -> bool:
    """Whether it is an array with no geometry."""
    return not isinstance(given, Image) and source_of(given) is None


def require_placed(argument: str, is_bare_array: bool, beside: Grid) -> None:
    """Unit voxels from the origin, in the array's order, would not lie where the user means."""
    if is_bare_array and beside.source:
        raise _calls.ArgumentError(
            f"{argument} is a bare array, which has no place beside an image of {beside.source}; "
            "give another such image, or Image(array, matrix) with a matrix to LPS"
        )


def as_overlay(argument: str, given: Any, image: Image) -> Image | None:
    """A mask or the like for `image`. A bare array takes its matrix, and masked voxels are 0."""
    if given is None or not is_bare(given):
        return None if given is None else as_image(given, image.device)
    array, grid = np.ma.filled(unwrap(given, has_matrix=False)[0], 0), image.grid
    if grid.source in REVERSING and array.shape == grid.shape[::-1]:
        if array.shape == grid.shape:
            raise _calls.ArgumentError(
                f"{argument}: the shape {array.shape} does not tell whether this array's axes are "
                f"in the order of {grid.source}'s indices or of its arrays; give an image of "
                f"{grid.source}"
            )
        array = array.T
    if array.shape != grid.shape:
        raise _calls.ArgumentError(
            f"{argument}: an array of shape {array.shape} does not suit an image of shape "
            f"{grid.shape}; give an Image with a matrix of its own"
        )
    return Image(array, grid.matrix, device=image.device)
