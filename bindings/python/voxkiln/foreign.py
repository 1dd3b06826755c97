"""Takes the voxels and the geometry out of other libraries' images."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._calls import ArgumentError
from .grid import homogeneous
from .host_image import FLIP_XY, HostImage

#: The libraries whose own arrays have an image's axes in reverse: z, y, x.
REVERSING = ("SimpleITK", "itk")

# Any other object with one of these has a place in the world, which `np.asarray` would drop.
_SIGNS_OF_GEOMETRY = ("affine", "spacing", "GetSpacing")


def source_of(given: Any) -> str | None:
    """The package whose image this is, or None for a bare array."""
    if isinstance(given, HostImage):
        return "voxkiln.io"
    for kind in type(given).__mro__:
        if (package := kind.__module__.partition(".")[0]) in _READERS:
            return package if package != "nibabel" or hasattr(given, "affine") else None
    return None


def unwrap(given: Any, has_matrix: bool) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The voxels, indexed x, y, z, and their matrix to LPS. An array gets the identity."""
    if source := source_of(given):
        image = given if isinstance(given, HostImage) else _READERS[source](given)
        return image.voxels, image.matrix
    if not has_matrix and any(hasattr(given, sign) for sign in _SIGNS_OF_GEOMETRY):
        raise ArgumentError(
            f"the geometry of a {type(given).__name__} cannot be read; give Image(array, matrix)"
        )
    array = np.asanyarray(given)
    return array, np.eye(array.ndim + 1)


def unmasked(argument: str, values: ArrayLike) -> NDArray[Any]:
    """For arrays in which nothing can be left out, as NumPy would drop the mask in silence."""
    if np.ma.is_masked(values):
        raise ArgumentError(f"{argument} has masked values; fill them or leave them out")
    return np.asarray(values)


def _require_scalar(image: Any) -> None:
    if image.GetNumberOfComponentsPerPixel() != 1:
        raise ArgumentError("the image has colour or vector voxels; give one component")


def _from_simpleitk(image: Any) -> HostImage:
    _require_scalar(image)
    voxels = importlib.import_module("SimpleITK").GetArrayViewFromImage(image).T
    return HostImage(voxels, matrix_of_simpleitk(image))


def matrix_of_simpleitk(image: Any) -> NDArray[np.float64]:
    direction = np.reshape(image.GetDirection(), (image.GetDimension(), -1))
    return homogeneous(direction * image.GetSpacing(), image.GetOrigin())


def _from_itk(image: Any) -> HostImage:
    _require_scalar(image)
    itk = importlib.import_module("itk")
    voxels = np.asarray(itk.array_view_from_image(image)).T
    axes = itk.array_from_matrix(image.GetDirection()) * tuple(image.GetSpacing())
    # A cropped image keeps the origin and the indices of the whole.
    first = axes @ tuple(image.GetBufferedRegion().GetIndex()) + tuple(image.GetOrigin())
    return HostImage(voxels, homogeneous(axes, first))


def _from_nibabel(image: Any) -> HostImage:
    voxels = np.asanyarray(image.dataobj)
    if np.prod(voxels.shape[3:]) != 1:
        raise ArgumentError(f"the image has {np.prod(voxels.shape[3:])} volumes; give one")
    return HostImage(voxels.reshape((*voxels.shape, 1, 1)[:3]), matrix_of_nibabel(image))


def matrix_of_nibabel(image: Any) -> NDArray[np.float64]:
    """`affine` is in RAS, and in the file's own unit."""
    unit = image.header.get_xyzt_units()[0] if hasattr(image.header, "get_xyzt_units") else "mm"
    millimetres = {"meter": 1e3, "micron": 1e-3}.get(unit, 1)
    affine = image.header.get_best_affine() if image.affine is None else image.affine
    matrix = along_lps(image.header) if lacks_orientation(image.header) else FLIP_XY @ affine
    return np.asarray(np.diag([millimetres] * 3 + [1]) @ matrix)


def lacks_orientation(header: Any) -> bool:
    """Whether it is nibabel's header of a NIfTI file with neither an sform nor a qform."""
    return hasattr(header, "get_sform") and not (header["sform_code"] or header["qform_code"])


def along_lps(header: Any) -> NDArray[np.float64]:
    """The standard gives such a file no orientation. ITK lays it so, and nibabel mirrors that."""
    return np.diag([*header["pixdim"][1:4].astype(float), 1])


_READERS = {"SimpleITK": _from_simpleitk, "itk": _from_itk, "nibabel": _from_nibabel}
