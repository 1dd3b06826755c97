"""Reads BART's pairs of files."""

from __future__ import annotations

import math
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxkiln import ArgumentError

File = str | os.PathLike[str]


def _read_sizes(header: Path) -> list[int]:
    """The numbers on the first line after "# Dimensions" that is neither blank nor a comment."""
    after = header.read_bytes().partition(b"Dimensions")[2].split(b"\n")[1:]
    words = next(filter(None, (line.partition(b"#")[0].split() for line in after)), [])
    sizes = [int(word) if re.fullmatch(rb"\+?\d{1,18}", word) else 0 for word in words]
    if not sizes or 0 in sizes:
        raise ArgumentError(f'{header} has no "# Dimensions" line with positive sizes after it')
    return sizes


def read_frame(name: File) -> NDArray[np.complex64]:
    """The array of a pair, named with or without an ending, with BART's first four dimensions."""
    stem = re.sub(r"\.(cfl|hdr)$", "", os.fspath(name))
    if not stem:
        raise ArgumentError("choose the files of the trajectory and of k-space")
    header, data = Path(f"{stem}.hdr"), Path(f"{stem}.cfl")
    sizes = _read_sizes(header)
    needed = math.prod(sizes) * np.dtype(np.complex64).itemsize
    if data.stat().st_size != needed:
        raise ArgumentError(
            f"{data} has {data.stat().st_size} bytes, but its header needs {needed}"
        )
    if math.prod(sizes[4:]) > 1:
        raise ArgumentError(f"{data} has {math.prod(sizes[4:])} frames, and a volume holds one")
    return np.fromfile(data, np.complex64).reshape([*sizes, 1, 1, 1][:4], order="F")
