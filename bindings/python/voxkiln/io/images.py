"""Reads and writes image files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..grid import Grid
from ..host_image import HostImage
from .errors import AmbiguousFileError, File, FileError, about, as_path
from .outputs import Outputs, write_aside

Floats = Literal["refused", "rounded", "stretched"]
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp")
_ENDINGS = (".nii", ".nii.gz", ".hdr", ".img", ".nrrd", ".nhdr", ".mha", ".mhd", ".vtk", ".gipl")
_ENDINGS += (".gipl.gz", ".mrc", ".mnc", ".tif", ".tiff", ".dcm", *_PICTURES)
_COMPANIONS = {".hdr": ".img", ".img": ".hdr", ".mhd": ".raw", ".nhdr": ".raw"}


def _read(path: Path) -> tuple[NDArray[Any], NDArray[np.float64]]:
    import SimpleITK as sitk

    path.stat()
    try:
        image = sitk.ReadImage(path)
    except RuntimeError:
        raise FileError("it is not an image, or it is truncated or damaged") from None
    count = image.GetDimension()
    kept = min(count, 3)
    matrix = np.eye(kept + 1)
    axes = np.reshape(image.GetDirection(), (count, count)) * image.GetSpacing()
    matrix[:-1] = np.column_stack([axes[:kept, :kept], image.GetOrigin()[:kept]])
    voxels = sitk.GetArrayFromImage(image).T
    return (np.moveaxis(voxels, 0, -1) if voxels.ndim > count else voxels), matrix


def read_image(
    path: File,
    *,
    series: str | None = None,
    volume: int | Literal["all"] | None = None,
    geometry: str | None = None,
) -> HostImage:
    file = as_path(path)
    with about(file):
        if file.is_dir() or file.suffix == ".dcm":
            from .dicom import read_dicom

            return read_dicom(file, series, volume)
        voxels, matrix = _read(file)
        if voxels.ndim == 4 and (volume != "all" or voxels.shape[3] == 1):
            count = voxels.shape[3]
            if volume is None and count > 1:
                raise AmbiguousFileError(f"it has {count} volumes", "volume", f"0 to {count - 1}")
            voxels = voxels[..., volume if isinstance(volume, int) else 0]
        return HostImage(voxels, matrix, files=tuple(vector_image_files(file)))


def read_vector_image(
    path: File, *, geometry: str | None = None
) -> tuple[Grid, NDArray[Any], tuple[Path, ...]]:
    file = as_path(path)
    with about(file):
        vectors, matrix = _read(file)
        return Grid(vectors.shape[:-1], matrix, fortran=True), vectors, (file,)


def names_image(path: File) -> bool:
    return Path(path).name.lower().endswith(_ENDINGS)


def vector_image_files(path: File) -> list[Path]:
    file = as_path(path)
    if not names_image(file):
        raise FileError(f"{file} cannot be written: no image format has this ending")
    companion = _COMPANIONS.get(file.suffix)
    return [file, file.with_suffix(companion)] if companion else [file]


def image_files(
    path: File,
    shape: Sequence[int],
    matrix: NDArray[np.float64],
    dtype: DTypeLike,
    floats: Floats = "refused",
) -> list[Path]:
    return vector_image_files(path)


def _write(path: File, grid: Grid, array: NDArray[Any], vector: bool, to: Outputs | None) -> None:
    import SimpleITK as sitk

    if array.ndim == 4 and not vector:
        image = sitk.JoinSeries([grid._placed(sitk.GetImageFromArray(each)) for each in array])
    else:
        image = grid._placed(sitk.GetImageFromArray(array, isVector=vector))
    write_aside(path, lambda staged: sitk.WriteImage(image, staged), to)


def write_image(
    path: File, image: HostImage, *, floats: Floats = "refused", outputs: Outputs | None = None
) -> None:
    _write(path, image.grid, image.voxels.T, False, outputs)


def write_vector_image(
    path: File, grid: Grid, vectors: NDArray[Any], outputs: Outputs | None = None
) -> None:
    _write(path, grid, np.moveaxis(vectors, -1, 0).T, True, outputs)
