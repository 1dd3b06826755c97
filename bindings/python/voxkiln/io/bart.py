"""BART's arrays: a .hdr file of dimensions beside a .cfl file of complex floats."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import File, FileError, about, as_path
from .outputs import Outputs, write_aside

#: BART's arrays have this many axes, of which most are one long.
AXES = 16
_VALUE = np.dtype("<c8")
_ENDINGS = (".cfl", ".hdr")


def names_bart(name: File) -> bool:
    """Whether the name has the ending of one of a pair's files."""
    return os.fspath(name).lower().endswith(_ENDINGS)


def bart_files(name: File) -> list[Path]:
    """The .cfl and the .hdr file of a pair that is named with either ending, or none.

    An ending that is not given has the case of the given one, unless a pair exists in another.
    """
    as_path(name)
    stem, given = os.fspath(name), ""
    if names_bart(stem):
        stem, given = stem[:-4], stem[-4:]
    if os.path.basename(stem) in ("", ".", ".."):
        raise FileError(f"{name}: it names a folder, and no BART pair in it")

    def spellings(ending: str) -> list[Path]:
        cases = [ending.upper(), ending] if given.isupper() else [ending, ending.upper()]
        return [Path(stem + one) for one in ([given] if given.lower() == ending else cases)]

    pairs = list(itertools.product(*map(spellings, _ENDINGS)))
    return list(next((pair for pair in pairs if all(map(os.path.exists, pair))), pairs[0]))


def read_bart(name: File) -> NDArray[np.complex64]:
    """The array with BART's axes in BART's order, without the last ones that are one long."""
    data, header = bart_files(name)
    with about(header):
        shape = _parse_shape(header.read_text("utf-8-sig", "replace"))
    with about(data), data.open("rb") as file:
        size, needed = os.fstat(file.fileno()).st_size, math.prod(shape) * _VALUE.itemsize
        if size != needed:
            raise FileError(
                f"it has {size} bytes, but its header's {shape_text(shape)} values need {needed}; "
                "one of the two is truncated, or they are not a pair"
            )
        return np.fromfile(file, _VALUE).reshape(shape, order="F")


def write_bart(name: File, array: ArrayLike, *, outputs: Outputs | None = None) -> None:
    """Writes an array whose axes are BART's, in BART's order, as complex floats."""
    data, header = bart_files(name)
    with about(f"{data} cannot be written"):
        values = np.asarray(array)
        if not np.can_cast(values.dtype, _VALUE, "same_kind"):
            raise FileError(f"values of type {values.dtype} are not numbers")
        shape = all_axes(_checked(values.shape))

    def write(aside: Path) -> None:
        sizes = " ".join(map(str, shape))
        aside.with_name(header.name).write_bytes(f"# Dimensions\n{sizes}\n".encode())
        # NumPy's own `tofile` does not say why it fails.
        aside.write_bytes(np.asfortranarray(values, _VALUE).T.data)

    write_aside(data, write, outputs)


def all_axes(shape: Sequence[int]) -> tuple[int, ...]:
    """The shape with ones after it."""
    return (*shape, *[1] * AXES)[:AXES]


def shape_text(shape: Sequence[int]) -> str:
    """As in "1 x 256 x 64"."""
    return " x ".join(map(str, _trimmed(shape)))


def _parse_shape(header: str) -> tuple[int, ...]:
    """The numbers on the first line after "# Dimensions" that is neither blank nor a comment."""
    _, *after = re.split(r"(?im)^\s*#\s*Dimensions\b.*", header, maxsplit=1)
    lines = (line.partition("#")[0].split() for line in "".join(after).splitlines())
    words = next(filter(None, lines), None)
    if not words:
        raise FileError(
            'it has no "# Dimensions" line with sizes after it, so it is truncated or not BART\'s'
        )
    for word in words:
        if not re.fullmatch(r"\+?[0-9]{1,18}", word):
            raise FileError(f"its dimensions are not whole numbers: one is {word[:20]!r}")
    return _checked([int(word) for word in words])


def _checked(shape: Sequence[int]) -> tuple[int, ...]:
    if 0 in shape:
        raise FileError("a dimension is zero, so there are no values")
    if len(_trimmed(shape)) > AXES:
        raise FileError(f"it has more than {AXES} dimensions")
    return _trimmed(shape)


def _trimmed(shape: Sequence[int]) -> tuple[int, ...]:
    last = max((axis for axis, size in enumerate(shape) if size != 1), default=0)
    return (*shape, 1)[: last + 1]
