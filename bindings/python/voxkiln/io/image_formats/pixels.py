"""Takes grey values from Pillow's pictures."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..colour import to_grey
from ..errors import FileError
from .stored import StoredImage, damaged

#: A palette picture is a photograph if it has more colours than this, and they change between more
#: than this share of neighbours.
_FEW_COLOURS, _FEW_EDGES = 32, 0.25


def open_picture(path: Path, kind: str) -> Any:
    from PIL import Image, UnidentifiedImageError

    try:
        return Image.open(io.BytesIO(path.read_bytes()), formats=[kind])
    except Image.DecompressionBombError:
        raise FileError("its header gives more pixels than Pillow reads") from None
    except UnidentifiedImageError:
        if kind == "TIFF":  # Its pages have been found whole.
            raise FileError("this kind of TIFF is not supported") from None
        raise damaged("its header cannot be read") from None


def pages(picture: Any, numbers: Sequence[int]) -> Iterator[Any]:
    for number in numbers:
        picture.seek(number)
        yield picture


def grey_pages(picture: Any, numbers: Sequence[int] = (0,)) -> NDArray[Any]:
    """Indexed by page, row and column."""
    if picture.mode == "P":
        indices = np.stack([np.asarray(page) for page in pages(picture, numbers)])
        if _is_label_map(indices, picture.getpalette()):
            return indices
    if picture.mode.startswith("I"):
        return np.stack([np.asarray(page) for page in pages(picture, numbers)])
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    values = np.stack([np.asarray(page.convert(mode)) for page in pages(picture, numbers)])
    return to_grey(values) if mode == "RGB" else values


def _is_label_map(indices: NDArray[Any], palette: list[int]) -> bool:
    """Its values are its indices. Those of a grey picture or a photograph are not."""
    colours = np.zeros((256, 3), np.uint8)
    colours.flat[: len(palette)] = palette
    used = colours[np.bincount(indices.ravel(), minlength=256) > 0]
    is_grey = (used == used[:, :1]).all()
    is_photograph = len(used) > _FEW_COLOURS and np.mean(np.diff(indices) != 0) > _FEW_EDGES
    return not (is_grey or is_photograph)


def as_stored(
    path: Path, values: NDArray[Any], unit: float | None = None, density: Any = (1, 1)
) -> StoredImage:
    """`values` has pages, and `density` pixels to each `unit` millimetres."""
    spacing = np.divide(unit, density) if unit and min(density) > 0 else (1, 1)
    voxels = values.T if len(values) > 1 else values[0].T
    matrix = np.diag([*spacing, 1.0, 1.0][: voxels.ndim + 1])
    return StoredImage(voxels.shape, matrix, (path,), lambda: voxels[..., None, None])
