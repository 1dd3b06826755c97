"""PNG, TIFF, JPEG and BMP.

Pillow notices truncation, and keeps a palette's indices. ITK keeps 16-bit colour, signed samples,
and the spacing that it writes into a PNG.
"""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..colour import to_grey
from ..errors import FileError
from . import itk
from .quiet import quietly
from .stored import Contents, StoredImage, damaged
from .voxel_data import DEFLATE_RATIO, require_bytes

_PNG, _JPEG, _BMP = b"\x89PNG", b"\xff\xd8", b"BM"
_TIFF = (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")
_PNG_END = b"IEND\xaeB`\x82"
SIGNATURES = (_PNG, _JPEG, _BMP, *_TIFF)

#: Cubic interpolation of 8 bits overshoots 255 by up to a quarter.
_OVERSHOT_BYTE = 320
_JPEG_QUALITY = 95
#: The millimetres in each unit of density.
_JPEG_UNITS, _TIFF_UNITS = {1: 25.4, 2: 10.0}, {2: 25.4, 3: 10.0}
#: A palette picture is a photograph if it has more colours than this, and they change between more
#: than this share of neighbours.
_FEW_COLOURS, _FEW_EDGES = 32, 0.25
#: TIFF's photometric interpretations. ITK does not keep a palette, CMYK or YCbCr.
_RGB = 2
_PHOTOMETRIC_FOR_PILLOW = (3, 5, 6)


def open_image(path: Path, _geometry: str | None = None) -> StoredImage:
    """By the content, as pictures often have another's ending."""
    with path.open("rb") as file:
        start = file.read(4)
    with quietly():
        if start in _TIFF:
            return _open_tiff(path)
        picture = _open_with_pillow(path, {_JPEG: "JPEG", _BMP: "BMP"}.get(start[:2], "PNG"))
        if start != _PNG:
            # As in ITK, a JPEG has a spacing, and a BMP none.
            unit = _JPEG_UNITS.get(picture.info.get("jfif_unit"))
            return _decoded(path, picture, _spacing(unit, picture.info.get("jfif_density")))
        if picture.n_frames > 1:
            raise FileError("an animated PNG is not supported")
        require_bytes(picture.width * picture.height // 8, DEFLATE_RATIO * path.stat().st_size)
        picture.verify()
        if _PNG_END not in path.read_bytes():
            raise damaged("it lacks its last chunk")
        if picture.mode == "LA":  # SimpleITK has no such type.
            return _decoded(path, _open_with_pillow(path, "PNG"), (1, 1))
        stored, _ = itk.open_image(path, "PNGImageIO")
        if picture.mode == "P":
            return _decoded(path, _open_with_pillow(path, "PNG"), np.diag(stored.matrix)[:2])
        return replace(stored, is_colour=True)


def _open_with_pillow(path: Path, kind: str) -> Any:
    from PIL import Image

    try:
        return Image.open(io.BytesIO(path.read_bytes()), formats=[kind])
    except Image.DecompressionBombError:
        raise FileError("its header gives more pixels than Pillow reads") from None
    except Image.UnidentifiedImageError:
        if kind == "TIFF":  # Its pages have been found whole.
            raise FileError("this kind of TIFF is not supported") from None
        raise damaged("its header cannot be read") from None


def _spacing(unit: float | None, density: Sequence[float]) -> Any:
    return np.divide(unit, density) if unit and min(density) > 0 else (1, 1)


def _decoded(path: Path, picture: Any, spacing: Any, pages: int = 1) -> StoredImage:
    """By Pillow, whose samples have 8 bits in these modes."""
    frames = []
    for page in range(pages):
        picture.seek(page)
        mode = "P" if picture.mode == "P" else "L" if picture.mode in ("1", "L") else "RGB"
        frames.append(np.asarray(picture.convert(mode)))
    values = np.stack(frames)
    if mode == "P":
        values = _from_palette(values, picture.getpalette())
    elif mode == "RGB":
        values = to_grey(values)
    voxels = values.T if pages > 1 else values[0].T
    matrix = np.diag([*spacing, 1.0, 1.0][: voxels.ndim + 1])
    return StoredImage(voxels.shape, matrix, (path,), lambda: voxels[..., None, None])


def _from_palette(indices: NDArray[Any], palette: list[int]) -> NDArray[Any]:
    """A label map's values are its indices. Those of a grey picture or a photograph are not."""
    colours = np.zeros((256, 3), np.uint8)
    colours.flat[: len(palette)] = palette
    used = colours[np.bincount(indices.ravel(), minlength=256) > 0]
    is_grey = (used == used[:, :1]).all()
    is_photograph = len(used) > _FEW_COLOURS and np.mean(np.diff(indices) != 0) > _FEW_EDGES
    return to_grey(colours[indices]) if is_grey or is_photograph else indices


def _tiff_pages(path: Path) -> Iterator[dict[str, Any]]:
    """Each one's tags. libtiff takes a page that is cut off for the end of the file."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    with path.open("rb") as file, warnings.catch_warnings():
        # Pillow only warns of a tag that it cannot read, and that may be the spacing.
        warnings.filterwarnings("error", "Truncated File Read|Corrupt EXIF|Possibly corrupt EXIF")
        start = file.read(8)
        start += file.read(8) if b"+" in start[2:4] else b""
        place, seen = ImageFileDirectory_v2(start).next, set()
        while place and place not in seen:
            seen.add(place)
            file.seek(place)
            page = ImageFileDirectory_v2(start)
            try:
                page.load(file)
            except UserWarning:
                raise damaged("a page is missing") from None
            yield page.named()
            place = page.next


def _open_tiff(path: Path) -> StoredImage:
    pages = list(_tiff_pages(path))
    for page in pages:
        part = "Tile" if "TileOffsets" in page else "Strip"
        lengths = page.get(f"{part}ByteCounts", 0)
        require_bytes(np.max(np.add(page[f"{part}Offsets"], lengths)), path.stat().st_size)
        if page.get("Compression", 1) == 1:
            bits = int(np.sum(page.get("BitsPerSample", 1)))
            require_bytes(page["ImageWidth"] * page["ImageLength"] * bits // 8, path.stat().st_size)
    # The lowest bit marks a thumbnail, or a level of a pyramid.
    pages = [page for page in pages if not page.get("NewSubfileType", 0) & 1] or pages
    layout = "ImageWidth", "ImageLength", "BitsPerSample", "SampleFormat", "SamplesPerPixel"
    if len({tuple(map(page.get, layout)) for page in pages}) > 1:
        raise FileError("its pages differ in size or type, and so are not one volume")
    _require_one_stack(str(pages[0].get("ImageDescription", "")), len(pages))

    photometric, bits = pages[0].get("PhotometricInterpretation"), pages[0].get("BitsPerSample", 1)
    is_grey_with_alpha = pages[0].get("SamplesPerPixel") == 2 and np.max(bits) == 8
    if photometric in _PHOTOMETRIC_FOR_PILLOW or np.max(bits) < 8 or is_grey_with_alpha:
        unit = _TIFF_UNITS.get(pages[0].get("ResolutionUnit", 2))
        density = [float(pages[0].get(f"{axis}Resolution", 0)) for axis in "XY"]
        return _decoded(path, _open_with_pillow(path, "TIFF"), _spacing(unit, density), len(pages))
    stored, _ = itk.open_image(path, "TIFFImageIO")
    return replace(stored, is_colour=photometric == _RGB)


def _require_one_stack(description: str, pages: int) -> None:
    """ImageJ and OME keep channels and times among the slices, and say so in the description."""
    pattern = r'\b(images|channels|slices|frames|Size[CZT])="?(\d+)'
    counts = {name: int(count) for name, count in re.findall(pattern, description)}
    if counts.pop("images", pages) > pages:
        raise FileError("an ImageJ stack with fewer pages than images is not supported")
    # A count of channels may be that of a pixel's colours.
    if sum(count > 1 for count in counts.values()) > 1 and max(counts.values()) < pages:
        raise FileError("a TIFF whose pages mix slices with channels or times is not supported")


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
