"""The voxels that follow a header, as bytes or as text, compressed or not."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError
from .stored import damaged

_GZIP_MAGIC = b"\x1f\x8b"
#: Deflate, of gzip and PNG, packs no more bytes than this into one.
DEFLATE_RATIO = 1032
#: Bytes that are packed or unpacked at once, which stay in the cache.
_BLOCK = 1 << 18
_QUICK_LEVEL = 1
_ANY_HEADER = 32 + 15


def deflate_modules() -> tuple[Any, Any]:
    """gzip and zlib. ISA-L's unpack twice as fast as Python's, and pack five times as fast."""
    try:
        from isal import igzip, isal_zlib
    except ImportError:  # It is built for x86-64 and ARM64 alone.
        import gzip
        import zlib

        return gzip, zlib
    return igzip, isal_zlib


def is_packed(path: Path) -> bool:
    """By the content, as a name often lies. Bare voxels in an .img may start with any bytes."""
    with path.open("rb") as file:
        return file.read(2) in (_GZIP_MAGIC, _GZIP_MAGIC[:1]) and path.suffix.lower() != ".img"


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    with deflate_modules()[0].open(path) if is_packed(path) else path.open("rb") as stream:
        yield stream


@contextmanager
def packing(path: Path) -> Iterator[IO[bytes]]:
    """A new file, which is compressed if its name says so."""
    with path.open("wb") as file:
        if path.suffix.lower() in (".gz", ".mgz"):
            # With no name or time in it, equal images give equal files.
            with deflate_modules()[0].GzipFile("", "wb", _QUICK_LEVEL, file, mtime=0) as stream:
                yield stream
        else:
            yield file


def require_bytes(needed: int, present: int) -> None:
    if needed > present:
        raise damaged("it ends before its last voxel")


def require_room(path: Path, needed: int) -> None:
    """Refuses absurd sizes before any memory is taken for them."""
    require_bytes(needed, path.stat().st_size * (DEFLATE_RATIO if is_packed(path) else 1))


def count_rest(stream: IO[bytes]) -> int:
    """A compressed stream's checksum is tested only at its end."""
    return sum(len(block) for block in iter(lambda: stream.read(_BLOCK), b""))


def inflated(content: bytes) -> bytearray:
    """From a stream with zlib's header or gzip's."""
    inflater, result = deflate_modules()[1].decompressobj(_ANY_HEADER), bytearray()
    for start in range(0, len(content), _BLOCK):
        if not inflater.eof:
            result += inflater.decompress(content[start : start + _BLOCK])
    result += inflater.flush()
    if not inflater.eof:
        raise damaged("its compressed data end early")
    return result


def in_native_order(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.isnative:
        return values
    return values.byteswap(inplace=True).view(values.dtype.newbyteorder())


def read_binary(stream: Any, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    """Reads on to the stream's end."""
    values = np.empty(count, dtype)
    room, filled = values.view(np.uint8).data, 0
    while filled < len(room) and (got := stream.readinto(room[filled : filled + _BLOCK])):
        filled += got
    require_bytes(len(room), filled)
    count_rest(stream)
    return in_native_order(values)


def read_voxels(
    path: Path, offset: int, dtype: np.dtype[Any], shape: Sequence[int]
) -> NDArray[Any]:
    """From a file that may be compressed as a whole. The first axis is the fastest."""
    count = math.prod(shape)
    require_room(path, offset + count * dtype.itemsize)
    with unpacked(path) as stream:
        stream.seek(offset)
        return read_binary(stream, dtype, count).reshape(shape, order="F")


def write_voxels(stream: IO[bytes], voxels: NDArray[Any]) -> None:
    """With the first axis fastest."""
    content = voxels.ravel(order="F").view(np.uint8).data
    for start in range(0, len(content), _BLOCK):
        stream.write(content[start : start + _BLOCK])


def unended_line() -> FileError:
    """Text that stops within a number would give another number."""
    return damaged("its last line has no end. If it is whole, add a line break")


def numbers_in(text: bytes, count: int) -> list[bytes]:
    words = text.replace(b",", b" ").split()
    require_bytes(count, len(words))
    if len(words) == count and not text[-1:].isspace():
        raise unended_line()
    return words[:count]


def raw_file(header: Path) -> Path:
    """The data file that is written beside a detached header."""
    if header.name[0].isspace() or "\n" in header.name:
        raise FileError("a header cannot name a data file with a blank in front or a line break")
    return header.with_suffix(".raw")


def data_files(header: Path, entry: str, later_lines: Sequence[str]) -> list[Path]:
    """The files that a detached header names: one, a LIST, or a pattern with first, last and step.

    NRRD and MetaImage have the same three forms.
    """
    names = [entry]
    if re.fullmatch(r"LIST( +\dD?)?", entry):
        names = [line.strip() for line in later_lines if line.strip()]
    elif numbered := re.fullmatch(r"(.*%\d*d\S*) +(-?\d+) +(-?\d+) +(-?\d+)( +\d)?", entry):
        first, last, step = map(int, numbered.group(2, 3, 4))
        numbers = range(first, last + (1 if step > 0 else -1), step)
        return [_data_file(header, numbered[1] % number) for number in numbers]
    if not names:
        raise damaged("its list of data files is empty")
    return [_data_file(header, name) for name in names]


def _data_file(header: Path, name: str) -> Path:
    file = header.parent / name
    if not os.path.isfile(file):
        is_cut = header.read_bytes().endswith(os.fsencode(name))
        raise FileError(f"its data file {file} is missing" + is_cut * ", or that name is truncated")
    return file
