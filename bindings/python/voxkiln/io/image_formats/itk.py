"""Calls to SimpleITK's readers and writers, for the formats that it serves best."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...grid import Grid
from ..errors import FileError
from .quiet import quietly
from .stored import Contents, StoredImage, count_volumes, in_seconds, looks_like_colour


class ItkError(FileError):
    """ITK has refused a file, for a reason that it often words badly."""


def incomplete() -> FileError:
    return FileError("it came out incomplete; the disk may be full")


def _is_utf8(name: object) -> bool:
    return not re.search("[\ud800-\udfff]", str(name))


@contextmanager
def name_for_itk(path: Path) -> Iterator[str]:
    """SimpleITK aborts the process on a name that is not UTF-8, so it gets a link's instead."""
    if _is_utf8(path):
        yield os.fspath(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        if _is_utf8(path.name):
            Path(folder, "folder").symlink_to(path.parent.absolute())
            yield os.path.join(folder, "folder", path.name)
        elif path.suffix.lower() == ".mhd":
            raise FileError("a .mhd whose name is not UTF-8 is not supported")
        else:
            link = Path(folder, path.name.encode(errors="replace").decode())
            link.symlink_to(path.absolute())
            yield os.fspath(link)


@contextmanager
def _calling(path: Path) -> Iterator[str]:
    """Gives the name to pass."""
    try:
        with quietly(), name_for_itk(path) as name:
            yield name
    except RuntimeError as error:
        if isinstance(error, FileError):
            raise
        reason = re.split(r"ERROR: (?:\w+ ?\(\w+\): )?", str(error))[-1].splitlines()[0]
        raise ItkError(f"ITK cannot read it: {reason.strip()}") from error


class _Owner:
    """Lends an image's buffer to NumPy with no copy, and keeps it alive."""

    def __init__(self, image: Any) -> None:
        import SimpleITK

        self.image = image
        interface = SimpleITK.GetArrayViewFromImage(image).__array_interface__
        self.__array_interface__ = interface | {"data": (interface["data"][0], False)}


def open_image(path: Path, io: str) -> tuple[StoredImage, np.dtype[Any]]:
    """Reads the header with ITK's class `io`. Gives the type of the samples too."""
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO(io)
    with _calling(path) as name:
        reader.SetFileName(name)
        reader.ReadImageInformation()
    sizes, components = reader.GetSize(), reader.GetNumberOfComponents()
    dtype = np.asarray(_Owner(SimpleITK.Image([1, 1], reader.GetPixelID()))).dtype
    if dtype.kind == "c":
        raise FileError("its voxels' type, complex, is not supported")
    shape, volumes = sizes[:3], count_volumes(sizes[3:])
    axes = np.reshape(reader.GetDirection(), (len(sizes), -1)) * reader.GetSpacing()
    matrix = np.eye(len(shape) + 1)
    matrix[:-1] = np.column_stack([axes[:3, :3], reader.GetOrigin()[:3]])

    def read() -> NDArray[Any]:
        with _calling(path) as name:
            reader.SetFileName(name)
            return unflattened(np.asarray(_Owner(reader.Execute())), stored)

    step = in_seconds((*reader.GetSpacing()[3:], 1)[0], "s")
    is_colour = looks_like_colour(dtype, components)
    stored = StoredImage(shape, matrix, (path,), read, volumes, components, step, is_colour)
    return stored, dtype


def unflattened(buffer: NDArray[Any], stored: StoredImage) -> NDArray[Any]:
    """From ITK's layout, in which the components are the fastest."""
    in_order = buffer.reshape(stored.volumes, *stored.shape[::-1], stored.components).T
    return np.moveaxis(in_order, 0, -1)


def write(path: Path, contents: Contents, io: str) -> None:
    """Several of ITK's writers take no notice of a failure, so the caller must read back."""
    import SimpleITK

    def placed(voxels: NDArray[Any]) -> Any:
        image = SimpleITK.GetImageFromArray(voxels, isVector=contents.is_vector)
        return Grid(contents.shape, contents.matrix, fortran=True)._placed(image)

    if contents.is_series:
        volumes = [placed(volume) for volume in contents.voxels.T]
        image = SimpleITK.JoinSeries(volumes, 0, contents.time_step)
    elif contents.is_vector:
        image = placed(np.moveaxis(contents.voxels, -1, 0).T)
    else:
        image = placed(contents.voxels.T)
    # Some writers go by the ending, and know it in lower case alone.
    stem, ending = re.findall(r"(?is)(.*?)(\.\w+(?:\.gz)?)$", path.name)[0]
    plain = path.with_name(stem + ending.lower())
    try:
        with _calling(plain) as name:
            SimpleITK.WriteImage(image, name, imageIO=io)
    except ItkError as error:
        raise incomplete() from error
    plain.rename(path)
