"""TIFF, by Pillow. ITK reads tiles and colour planes as 8-bit colour, whatever they hold."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError
from . import itk, pixels
from .stored import StoredImage, damaged
from .voxel_data import require_bytes

SIGNATURES = (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")

Tags = dict[Any, Any]

#: The millimetres in each unit of resolution.
_UNITS = {2: 25.4, 3: 10.0}
#: NumPy's kind for each sample format.
_KINDS = {1: "u", 2: "i", 3: "f"}
#: Photometric interpretations.
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_LAYOUT = "ImageWidth ImageLength BitsPerSample SampleFormat SamplesPerPixel"
_USED = f"""{_LAYOUT} NewSubfileType ImageDescription PhotometricInterpretation PlanarConfiguration
Compression StripOffsets StripByteCounts TileOffsets TileByteCounts XResolution YResolution
ResolutionUnit"""


def open_image(path: Path) -> StoredImage:
    every_page = list(_pages(path))
    if not every_page:
        raise damaged("it has no pages")
    for page in every_page:
        _require_whole(page, path.stat().st_size)
    # The lowest bit marks a thumbnail, or a level of a pyramid.
    numbers = [n for n, page in enumerate(every_page) if not page.get("NewSubfileType", 0) & 1]
    numbers = numbers or [0]
    if len({tuple(map(every_page[n].get, _LAYOUT.split())) for n in numbers}) > 1:
        raise FileError("its pages differ in size or type, and so are not one volume")
    first = every_page[numbers[0]]
    _require_one_stack(str(first.get("ImageDescription", "")), len(numbers))

    bits, samples = np.max(first.get("BitsPerSample", 1)), first.get("SamplesPerPixel", 1)
    photometric = first.get("PhotometricInterpretation", _BLACK_IS_ZERO)
    is_grey = photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO)
    if bits > 32 or (bits > 8 and samples > 1):
        # Pillow would keep 8 bits of each colour, and 32 of a float.
        is_plain = "TileOffsets" not in first and first.get("PlanarConfiguration", 1) == 1
        if photometric != _RGB or not is_plain or len(numbers) < len(every_page):
            raise FileError(f"this kind of TIFF, with {samples} x {bits} bits, is not supported")
        return replace(itk.open_image(path, "TIFFImageIO")[0], is_colour=True)

    picture = pixels.open_picture(path, "TIFF")
    if is_grey and samples == 1 and bits in (8, 16, 32):
        dtype = np.dtype(f"{_KINDS[np.max(first.get('SampleFormat', 1))]}{bits // 8}")
        values = _stored_values(picture, numbers, dtype)
        if photometric == _WHITE_IS_ZERO and bits == 8:  # Pillow inverts these alone.
            values = ~values
    else:
        values = pixels.grey_pages(picture, numbers)
    density = [float(first.get(f"{axis}Resolution", 0)) for axis in "XY"]
    return pixels.as_stored(path, values, _UNITS.get(first.get("ResolutionUnit", 0)), density)


def _stored_values(picture: Any, numbers: list[int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Pillow holds some types in others, from which a cast restores them."""
    return np.stack([np.asarray(page).astype(dtype) for page in pixels.pages(picture, numbers)])


def _require_whole(page: Tags, size: int) -> None:
    part = "Tile" if "TileOffsets" in page else "Strip"
    require_bytes(np.max(np.add(page[f"{part}Offsets"], page.get(f"{part}ByteCounts", 0))), size)
    if page.get("Compression", 1) == 1:
        bits = int(np.max(page.get("BitsPerSample", 1)))
        require_bytes(page["ImageWidth"] * page["ImageLength"] * bits // 8, size)


def _pages(path: Path) -> Iterator[Tags]:
    """Each one's tags. The libraries take a page that is cut off for the end of the file."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2
    from PIL.TiffTags import lookup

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
            # Other tags may be malformed in a file that is whole.
            yield {name: page[tag] for tag in page if (name := lookup(tag).name) in _USED.split()}
            place = page.next


def _require_one_stack(description: str, pages: int) -> None:
    """ImageJ and OME keep channels and times among the slices, and say so in the description."""
    pattern = r'\b(images|channels|slices|frames|Size[CZT])="?(\d+)'
    counts = {name: int(count) for name, count in re.findall(pattern, description)}
    if counts.pop("images", pages) > pages:
        raise FileError("an ImageJ stack with fewer pages than images is not supported")
    # A count of channels may be that of a pixel's colours.
    if sum(count > 1 for count in counts.values()) > 1 and max(counts.values()) < pages:
        raise FileError("a TIFF whose pages mix slices with channels or times is not supported")
