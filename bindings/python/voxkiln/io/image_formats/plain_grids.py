"""VTK, GIPL and MRC, which hold no orientation, by ITK. It reads all three past their ends."""

from __future__ import annotations

import math
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import FileError
from . import itk
from .stored import StoredImage, damaged
from .voxel_data import count_rest, is_packed, numbers_in, require_bytes, unpacked

VTK_SIGNATURES = (b"# vtk",)
_LONGEST_VTK_HEADER = 4096
_GIPL_HEADER, _MRC_HEADER = 256, 1024
_GIPL_MAGIC = (b"\xef\xff\xe9\xb0", b"\x2a\xe3\x89\xb8")
#: Among an MRC header's 32-bit words.
_MRC_AXIS_ORDER, _MRC_EXTENSION_BYTES = slice(16, 19), 23


def _samples(stored: StoredImage) -> int:
    return math.prod(stored.shape) * stored.volumes * stored.components


def open_vtk(path: Path, _geometry: str | None = None) -> StoredImage:
    with path.open("rb") as file:
        start = file.read(_LONGEST_VTK_HEADER).upper()
    if re.search(rb"\nDATASET +(?!STRUCTURED_POINTS)\w+\s", start):
        raise FileError("it is a VTK mesh, and not an image")
    ends = rb"\n(SCALARS.*\s+LOOKUP_TABLE|SCALARS|COLOR_SCALARS|VECTORS|TENSORS).*\n"
    last_line = re.search(ends, start)
    header = start[: last_line.end() if last_line else None]
    if other := re.search(rb"\n(CELL_DATA|FIELD|DIRECTION(?! +1 0 0 0 1 0 0 0 1\s))", header):
        raise FileError(f"a VTK file with {other[1].decode()} is not supported")
    if not last_line:
        raise damaged("it ends within its header")
    # ITK looks one line past SCALARS, and a cut may have left a part of that line.
    if b"LOOKUP_TABLE DEFAULT".startswith(start[len(header) :]):
        raise damaged("it ends within its header")
    stored, dtype = itk.open_image(path, "VTKImageIO")
    if re.search(rb"\nASCII\s", header):
        numbers_in(path.read_bytes()[len(header) :], _samples(stored))
    else:
        require_bytes(len(header) + _samples(stored) * dtype.itemsize, path.stat().st_size)
    return stored


def is_gipl(start: bytes) -> bool:
    return len(start) < _GIPL_HEADER or start[:_GIPL_HEADER].endswith(_GIPL_MAGIC)


def open_gipl(path: Path, _geometry: str | None = None) -> StoredImage:
    with unpacked(path) as stream:
        present = count_rest(stream)
    require_bytes(_GIPL_HEADER, present)
    if not path.name.endswith(".gipl.gz" if is_packed(path) else ".gipl"):
        # ITK goes by the ending, in lower case.
        with tempfile.TemporaryDirectory() as folder, unpacked(path) as stream:
            with (copy := Path(folder, "image.gipl")).open("wb") as file:
                shutil.copyfileobj(stream, file)
            stored = open_gipl(copy)
            voxels = stored.read()
        return replace(stored, files=(path,), read=lambda: voxels)
    stored, dtype = itk.open_image(path, "GiplImageIO")
    require_bytes(_GIPL_HEADER + _samples(stored) * dtype.itemsize, present)
    return stored


def _mrc_words(start: bytes) -> Any:
    """In the byte order that gives the axes' order as 1, 2 and 3 in some sequence, if any does."""
    for order in "<>":
        words = np.frombuffer(start, f"{order}i4", _MRC_HEADER // 4)
        if sorted(words[_MRC_AXIS_ORDER]) == [1, 2, 3]:
            return words
    return None


def is_mrc(start: bytes) -> bool:
    return len(start) < _MRC_HEADER or _mrc_words(start) is not None


def open_mrc(path: Path, _geometry: str | None = None) -> StoredImage:
    present = path.stat().st_size
    require_bytes(_MRC_HEADER, present)
    with path.open("rb") as file:
        words = _mrc_words(file.read(_MRC_HEADER))
    if words is None or list(words[_MRC_AXIS_ORDER]) != [1, 2, 3]:
        raise FileError("an MRC file whose axes are not in the order x, y, z is not supported")
    header = _MRC_HEADER + int(words[_MRC_EXTENSION_BYTES])
    require_bytes(header, present)
    stored, dtype = itk.open_image(path, "MRCImageIO")
    require_bytes(header + _samples(stored) * dtype.itemsize, present)
    return stored
