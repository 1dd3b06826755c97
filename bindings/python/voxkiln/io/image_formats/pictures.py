"""PNG, JPEG and BMP, and the way in to TIFF.

Pillow notices truncation, and keeps a palette's indices. ITK keeps a PNG's 16-bit colour, and the
spacing that it writes there.
"""

from __future__ import annotations

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError
from . import itk, pixels, tiff
from .quiet import quietly
from .stored import Contents, StoredImage, damaged
from .voxel_data import DEFLATE_RATIO, require_bytes

_PNG, _JPEG, _BMP = b"\x89PNG", b"\xff\xd8", b"BM"
_PNG_END = b"IEND\xaeB`\x82"
SIGNATURES = (_PNG, _JPEG, _BMP, *tiff.SIGNATURES)

#: Cubic interpolation of 8 bits overshoots 255 by up to a quarter.
_OVERSHOT_BYTE = 320
_JPEG_QUALITY = 95
#: The millimetres in each unit of density.
_JPEG_UNITS = {1: 25.4, 2: 10.0}


def open_image(path: Path, _geometry: str | None = None) -> StoredImage:
    """By the content, as pictures often have another's ending."""
    with path.open("rb") as file:
        start = file.read(4)
    with quietly():
        if start in tiff.SIGNATURES:
            return tiff.open_image(path)
        if not start.startswith((_JPEG, _BMP)):
            return _open_png(path)
        picture = pixels.open_picture(path, "JPEG" if start.startswith(_JPEG) else "BMP")
        # As in ITK, a JPEG has a spacing, and a BMP none.
        unit, density = picture.info.get("jfif_unit"), picture.info.get("jfif_density")
        return pixels.as_stored(path, pixels.grey_pages(picture), _JPEG_UNITS.get(unit), density)


def _open_png(path: Path) -> StoredImage:
    picture = pixels.open_picture(path, "PNG")
    if picture.n_frames > 1:
        raise FileError("an animated PNG is not supported")
    require_bytes(picture.width * picture.height // 8, DEFLATE_RATIO * path.stat().st_size)
    picture.verify()
    if _PNG_END not in path.read_bytes():
        raise damaged("it lacks its last chunk")
    # SimpleITK has no type for grey with alpha, and takes a transparent value for alpha.
    if picture.mode in ("P", "LA") or (picture.mode != "RGB" and "transparency" in picture.info):
        return pixels.as_stored(path, pixels.grey_pages(pixels.open_picture(path, "PNG")))
    return replace(itk.open_image(path, "PNGImageIO")[0], is_colour=True)


def from_floats(voxels: NDArray[Any], stretched: bool, has_16_bits: bool) -> NDArray[Any]:
    """The narrowest unsigned integers that hold them, or 8 bits that they are stretched over."""
    greatest = float(voxels.max(initial=0, where=np.isfinite(voxels)))
    if stretched and greatest > 0:
        voxels = voxels / greatest * 255
    is_wide = not stretched and greatest >= _OVERSHOT_BYTE
    if is_wide and not has_16_bits:
        raise FileError(f"this format cannot hold values up to {greatest:g}; try .png or .tif")
    limits = np.iinfo(np.uint16 if is_wide else np.uint8)
    return np.asarray(np.clip(np.nan_to_num(voxels + 0.5), 0, limits.max), limits.dtype)


def write_with_pillow(path: Path, contents: Contents) -> None:
    from PIL import Image

    # Pillow's encoders do not notice a short write to a file.
    content = io.BytesIO()
    kind = "BMP" if path.suffix.lower() == ".bmp" else "JPEG"
    Image.fromarray(contents.voxels.T).save(content, kind, quality=_JPEG_QUALITY)
    path.write_bytes(content.getbuffer())
