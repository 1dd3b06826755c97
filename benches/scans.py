"""Real scans as NumPy arrays. As a program, it packs them for a machine with NumPy alone."""

from __future__ import annotations

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxkiln.io import read_image

COLIN27 = "/usr/share/mricron/templates/ch2.nii.gz"
PACKED = Path(__file__).parent / "scans"
#: The folder of scans that may not be redistributed, if there is one.
DATA = PACKED if PACKED.is_dir() else Path(os.environ.get("VOXKILN_DATA", PACKED))
SEGMENTATIONS = DATA / "segmentation/cases.json"

Array = NDArray[Any]


@dataclass(frozen=True)
class Scan:
    """Voxels in C order, and the homogeneous matrix from their indices to LPS."""

    voxels: Array
    matrix: Array

    def like(self, voxels: Array) -> Scan:
        return Scan(voxels, self.matrix)

    def world(self, indices: Array) -> Array:
        return mapped(self.matrix, indices)

    def simpleitk(self) -> Any:
        import SimpleITK

        image = SimpleITK.GetImageFromArray(self.voxels)
        axes = self.matrix[:-1, -2::-1]
        image.SetOrigin(self.matrix[:-1, -1].tolist())
        image.SetSpacing(np.linalg.norm(axes, axis=0).tolist())
        image.SetDirection((axes / image.GetSpacing()).ravel().tolist())
        return image

    def save(self, path: Path) -> Path:
        import SimpleITK

        SimpleITK.WriteImage(self.simpleitk(), path)
        return path


def mapped(matrix: Array, points: Array) -> Array:
    """Points, whose coordinates are the last axis, under a homogeneous matrix."""
    return np.asarray(points @ matrix[:-1, :-1].T + matrix[:-1, -1])


def load(path: str | Path) -> Scan:
    """An image file. A relative path is in the folder of scans."""
    packed = PACKED / f"{Path(path).name}.npz"
    if packed.exists():
        return Scan(**np.load(packed))
    image = read_image(DATA / path)
    axes = image.voxels.ndim
    return Scan(np.ascontiguousarray(image.voxels.T), image.matrix[:, [*range(axes)[::-1], axes]])


def segmentation_cases() -> dict[str, Any]:
    return dict(json.loads(SEGMENTATIONS.read_text())) if SEGMENTATIONS.exists() else {}


def pack(folder: Path) -> None:
    """Colin27 and, if they are at hand, the scans that the benchmarks use."""
    names = [COLIN27]
    if SEGMENTATIONS.exists():
        (folder / "segmentation").mkdir(exist_ok=True)
        shutil.copyfile(SEGMENTATIONS, folder / "segmentation/cases.json")
        cases = segmentation_cases().values()
        names += [f"segmentation/{case[part]}" for case in cases for part in ("image", "truth")]
        names += [
            f"registration/nirep/na0{i}{end}.nii.gz" for i in (1, 2, 3) for end in ("", "_seg")
        ]
    for name in names:
        scan = load(name)
        np.savez_compressed(
            folder / f"{Path(name).name}.npz", voxels=scan.voxels, matrix=scan.matrix
        )


if __name__ == "__main__":
    pack(Path(sys.argv[1]))
