"""MetaImage, by ITK."""

from __future__ import annotations

import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError
from . import itk, voxel_data
from .stored import Contents, StoredImage, damaged

_IO = "MetaImageIO"
_LAST_FIELD = "ElementDataFile"


def is_header(start: bytes) -> bool:
    return b"ObjectType ".startswith(start) or bool(re.match(rb"\s*\w+\s*=", start))


def data_file(path: Path) -> Path | None:
    """That which ITK writes for a detached header."""
    if path.suffix.lower() != ".mhd":
        return None
    file = voxel_data.raw_file(path)
    _require_plain(file.name)
    return file


def _require_plain(name: str) -> None:
    """ITK takes these for a list or a pattern, and then makes voxels up."""
    if name.startswith("LIST") or "%" in name:
        raise FileError('a data file whose name starts with "LIST" or has a "%" is not supported')


def _find_data(path: Path) -> tuple[dict[str, str], list[Path], int]:
    """The fields, the files with the data, and where in each those start. ITK tells none."""
    fields = {}
    with path.open("rb") as file:
        while _LAST_FIELD not in fields:
            if not (line := os.fsdecode(file.readline())):
                raise damaged(f"its header lacks the field {_LAST_FIELD}")
            name, _, value = line.partition("=")
            fields[name.strip()] = value.strip()
        if fields[_LAST_FIELD].upper() == "LOCAL":
            return fields, [path], file.tell()
        later = os.fsdecode(file.read()).splitlines()
    entry = fields[_LAST_FIELD]
    parts = voxel_data.data_files(path, entry, later)
    if parts == [path.parent / entry]:
        _require_plain(entry)
    return fields, parts, 0


def open_image(path: Path, _geometry: str | None = None) -> StoredImage:
    fields, parts, offset = _find_data(path)

    def says(name: str, default: str = "False") -> bool:
        return fields.get(name, default)[:1] in ("T", "t", "1")

    try:
        stored, dtype = itk.open_image(path, _IO)
    except itk.ItkError as error:
        raise FileError("its header has a field that is missing, wrong or not supported") from error
    count = math.prod(stored.shape) * stored.volumes * stored.components
    offset = max(offset, int(fields.get("HeaderSize", 0)))
    present = sum(part.stat().st_size - offset for part in parts)

    def unpack() -> NDArray[Any]:
        """ITK goes on past a stream that ends early or fails its checksum."""
        pieces = [voxel_data.inflated(part.read_bytes()[offset:]) for part in parts]
        content = pieces[0] if len(pieces) == 1 else bytearray().join(pieces)
        voxel_data.require_bytes(count * dtype.itemsize, len(content))
        is_big = says("BinaryDataByteOrderMSB", fields.get("ElementByteOrderMSB", "False"))
        values = np.frombuffer(content, dtype.newbyteorder(">" if is_big else "<"), count)
        return itk.unflattened(voxel_data.in_native_order(values), stored)

    read = stored.read
    if not says("BinaryData", "True"):
        voxel_data.numbers_in(b"".join(part.read_bytes()[offset:] for part in parts), count)
    elif says("CompressedData"):
        read = unpack
    else:
        voxel_data.require_bytes(count * dtype.itemsize, present)
    return replace(stored, files=tuple(dict.fromkeys([path, *parts])), read=read)


def write(path: Path, contents: Contents) -> None:
    itk.write(path, contents, _IO)
