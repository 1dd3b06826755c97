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


def read_frame(name: File) -> NDArray[np.complex64]:
    """The array of a pair, named with or without an ending, with BART's first four dimensions."""
    stem = re.sub(r"\.(cfl|hdr)$", "", os.fspath(name))
    if not stem:
        raise ArgumentError("choose the files of the trajectory and of k-space")
    header, data = Path(f"{stem}.hdr"), Path(f"{stem}.cfl")
    found = re.search(
        rb"Dimensions.*\n(?:\s*#.*\n)*\s*([\d \t]+?)\s*(?:#|$)", header.read_bytes(), re.M
    )
    sizes = [int(word) for word in found[1].split()] if found else []
    if not sizes or 0 in sizes:
        raise ArgumentError(f'{header} has no "# Dimensions" line with positive sizes after it')
    needed = math.prod(sizes) * np.dtype(np.complex64).itemsize
    if data.stat().st_size != needed:
        raise ArgumentError(
            f"{data} has {data.stat().st_size} bytes, but its header needs {needed}"
        )
    if math.prod(sizes[4:]) > 1:
        raise ArgumentError(f"{data} has {math.prod(sizes[4:])} frames, and a volume holds one")
    return np.fromfile(data, np.complex64).reshape([*sizes, 1, 1, 1][:4], order="F")
