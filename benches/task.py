"""One job's inputs as raw files, in the library's own conventions, for both drivers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scans import Array, Scan


@dataclass
class Task:
    """`kind` is "registration", "segmentation", "nufft" or "reconstruction".

    In its folder, each array is NAME.raw, and each setting a line of `settings`: a name and words.
    """

    kind: str
    settings: dict[str, Iterable[object]] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)

    def add_image(self, name: str, scan: Scan) -> Task:
        size, matrix = library_grid(scan)
        self.arrays[name] = scan.voxels
        self.settings |= {
            f"{name}_type": [scan.voxels.dtype.name],
            f"{name}_grid": [*size, *matrix.ravel()],
        }
        return self

    def save(self, folder: Path) -> None:
        lines = {"kind": [self.kind], **self.settings}.items()
        text = "".join(f"{name} {' '.join(map(str, words))}\n" for name, words in lines)
        (folder / "settings").write_text(text)
        for name, array in self.arrays.items():
            array.tofile(folder / f"{name}.raw")


def library_grid(scan: Scan) -> tuple[list[int], Array]:
    """The size along x, y and z, and the 4x4 matrix from those indices to the world."""
    dimensions = scan.voxels.ndim
    matrix, kept = np.eye(4), [*range(dimensions), 3]
    matrix[np.ix_(kept, kept)] = scan.matrix[:, [*range(dimensions)[::-1], dimensions]]
    return [*scan.voxels.shape[::-1], 1][:3], matrix
