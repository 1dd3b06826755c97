"""Reads and writes image files, whatever their format."""

from __future__ import annotations

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._calls import ArgumentError
from ..grid import Grid, from_4x4, to_4x4
from ..host_image import HostImage
from . import dicom
from .colour import to_grey
from .errors import File, FileError, about, as_path
from .image_formats import NIFTI, PNG, Format, format_named, limits, nifti
from .image_formats.limits import Floats
from .image_formats.stored import Contents, StoredImage, damaged, is_grid
from .image_formats.voxel_data import unpacked
from .outputs import Outputs, write_aside
from .volumes import chosen_volume

#: Which of a NIfTI file's matrices to take, or the world of a MINC file that ITK wrote.
GEOMETRIES = ("sform", "qform", "lps", "ras")
#: Enough to tell any format by.
_START_BYTES = 1024


def read_image(
    path: File,
    *,
    series: str | int | None = None,
    volume: int | Literal["all"] | None = None,
    geometry: str | None = None,
) -> HostImage:
    """Reads an image file, or a folder of DICOM files. Colour is made grey.

    The options settle what would raise `AmbiguousFileError`: the `series` of a DICOM folder, a
    `volume`, counted from 0, or "all" along a fourth axis, and a `geometry` from `GEOMETRIES`.
    """
    file = as_path(path)
    with _reading(file):
        stored = _open(file, geometry)
        if stored is None:
            return dicom.read_dicom(file, series, volume)
        if stored.components > 1 and not stored.is_colour:
            raise FileError(
                f"it is a vector image, with {stored.components} components; "
                "give one with a single component"
            )
        index = chosen_volume(stored.volumes, volume)
        voxels = stored.read()
        if index is not None:
            voxels = voxels[..., index, :]
            if stored.volumes > 1:  # A view would keep all the others in memory.
                voxels = voxels.copy(order="K")
        voxels = to_grey(voxels) if stored.components > 1 else voxels[..., 0]
        matrix = stored.matrix
        if index is None and len(stored.shape) == 2:
            voxels, matrix = voxels[:, :, None], to_4x4("matrix", matrix, 2)
        return HostImage(voxels, matrix, stored.time_step, stored.files, stored.is_oriented)


def read_vector_image(
    path: File, *, geometry: str | None = None
) -> tuple[Grid, NDArray[Any], tuple[Path, ...]]:
    """Reads a displacement field as ITK and ANTs store it.

    Gives its grid, its vectors in LPS with the components on the last axis, and the files read.
    """
    file = as_path(path)
    with _reading(file):
        stored = _open(file, geometry)
        if stored is not None and stored.foreign_field:
            raise FileError(
                f"{stored.foreign_field}, which is not supported; give a field as ITK or ANTs "
                "writes it"
            )
        if stored is None or stored.is_colour or stored.components == 1:
            raise FileError("it is an image, but not a field of vectors")
        shape, matrix = stored.shape, stored.matrix
        if stored.components == 2 and shape[2:] == (1,):
            shape, matrix = shape[:2], from_4x4(matrix, 2)
        if stored.components != len(shape):
            raise FileError(f"its vectors have {stored.components} components, in {len(shape)}D")
        if stored.volumes > 1:
            raise FileError(f"a series of {stored.volumes} fields is not supported")
        vectors = stored.read().reshape(*shape, len(shape))
        frame = stored.vector_frame
        if frame is not None and not np.array_equal(frame, np.eye(3)):
            vectors = vectors @ frame.T.astype(np.result_type(vectors, np.float32))
        return Grid(shape, matrix, fortran=True), vectors, stored.files


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    """A library that stumbles over a file of its own format may raise anything."""
    with about(file), _needing_libraries(), np.errstate(all="ignore"):
        try:
            yield
        except (ArgumentError, ImportError):
            raise
        except MemoryError:
            raise FileError("its voxels do not fit in memory") from None
        except Exception as error:
            # A seek to a place that no file has is the header's fault.
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            raise damaged(_sign_of_damage(error)) from error


def _sign_of_damage(error: Exception) -> str:
    """A library's words, if they are about the file and not about its own code."""
    if isinstance(error, KeyError):
        return f"{error} is missing or unknown"
    if isinstance(error, IndexError | AttributeError | TypeError) or not str(error):
        return "it cannot be parsed"
    return str(error).splitlines()[0]


@contextmanager
def _needing_libraries() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise FileError(f'it needs {error.name}; try pip install "voxkiln[files]"') from error


def _open(file: Path, geometry: str | None) -> StoredImage | None:
    """Reads the header. None stands for DICOM."""
    if geometry not in (None, *GEOMETRIES):
        raise FileError(f"geometry is {geometry!r}, not one of {', '.join(GEOMETRIES)}")
    if not file.exists():
        raise FileError("there is no such file or folder")
    format = None if file.is_dir() else _format_of(file)
    if format is None or format.open is None:
        return None
    stored = format.open(file, geometry)
    if min(*stored.shape, stored.volumes) < 1:
        raise FileError("it has no voxels")
    if not is_grid(stored.matrix):
        raise FileError("its spacing or orientation is singular or not finite")
    return stored


def _format_of(file: Path) -> Format | None:
    """The ending's, if the content agrees. DICOM files and pictures come under any name."""
    if not file.is_file():
        raise FileError("it is not a regular file")
    named = format_named(file)
    header = nifti.header_and_data(file)[0] if named is NIFTI else file
    start = _start_of(header if header.is_file() else file)
    if not start:
        raise FileError(f"{'it' if header == file else header} is empty, and so truncated")
    if named and header.is_file() and named.recognises(start):
        return named
    if dicom.is_dicom(file):
        return None
    if not header.is_file():
        raise FileError(f"its header {header} is missing")
    if PNG.recognises(start):
        return PNG
    if named:
        raise FileError(f"it is not an image in the {named.name} format")
    raise FileError("it is not an image in a format that is supported")


def _start_of(file: Path) -> bytes:
    with unpacked(file) as stream:
        return stream.read(_START_BYTES)


def names_image(path: File) -> bool:
    """Whether its ending, in any case, is an image format's."""
    return format_named(Path(path)) is not None


def image_files(
    path: File,
    shape: Sequence[int],
    matrix: ArrayLike,
    dtype: DTypeLike,
    floats: Floats = "refused",
) -> list[Path]:
    """The files that `write_image` would make. Raises if it would refuse such an image."""
    file = as_path(path)
    with about(f"{file} cannot be written"):
        format = limits.format_for(file)
        limits.require_fit(format, tuple(shape), np.asarray(matrix, float), np.dtype(dtype), floats)
        return _files(format, file)


def vector_image_files(path: File, grid: Grid) -> list[Path]:
    """The files that `write_vector_image` would make. Raises if it would refuse such a field."""
    file = as_path(path)
    with about(f"{file} cannot be written"):
        limits.format_for(file, is_vector=True)
    return image_files(file, grid.shape, grid.matrix, np.float32)


def _files(format: Format, file: Path) -> list[Path]:
    companion = format.companion(file)
    return [file, companion] if companion else [file]


def write_image(
    path: File, image: HostImage, *, floats: Floats = "refused", outputs: Outputs | None = None
) -> None:
    """Writes in the format that the ending names, or refuses if that would lose values or place.

    Pictures keep no place. `floats` says whether they take floats, "rounded" or "stretched" over
    8 bits. The file appears whole or not at all, and together with any other `outputs`.
    """
    voxels = image.voxels[..., 0] if image.voxels.shape[3:] == (1,) else image.voxels
    _write(
        path, Contents(voxels, np.asarray(image.matrix, float), image.time_step), floats, outputs
    )


def write_vector_image(
    path: File, grid: Grid, vectors: NDArray[Any], outputs: Outputs | None = None
) -> None:
    """Writes displacements in LPS, whose components are the last axis, as ITK and ANTs do."""
    if vectors.shape != (*grid.shape, len(grid.shape)):
        raise ArgumentError(f"vectors of shape {vectors.shape} do not suit a grid of {grid.shape}")
    _write(
        path, Contents(vectors, np.asarray(grid.matrix, float), is_vector=True), "refused", outputs
    )


def _write(path: File, contents: Contents, floats: Floats, outputs: Outputs | None) -> None:
    def write(staged: Path) -> None:
        format = limits.format_for(staged, contents.is_vector)
        format.companion(staged)  # It refuses a name that the header could not give.
        with _needing_libraries():
            format.write(staged, limits.fitted(format, contents, floats))

    write_aside(path, write, outputs)
