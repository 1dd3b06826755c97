"""Opens an image's file, and checks that all its pixels are there before any is read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.pixels.utils import get_expected_length
from pydicom.tag import Tag

from ..errors import FileError
from .attributes import Attributes
from .files import TRUNCATED

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
CUT = "it is truncated: pixels are missing"
MISCOUNTED = "it is damaged: its pixels are not as many as its header says"
#: Longer values are read only when they are asked for.
DEFERRED_BYTES = 256
UNDEFINED_LENGTH = 0xFFFFFFFF
#: Each compressed frame starts with a tag and a length.
ITEM_BYTES = 8
#: For a file that names none, by whether its types are implicit and its numbers little-endian.
SYNTAXES: dict[tuple[bool | None, bool | None], uid.UID] = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


@dataclass(frozen=True)
class Content:
    dataset: Dataset
    keyword: str
    frame_count: int

    @property
    def pixels(self) -> bytes:
        """As they are stored."""
        return bytes(self.dataset[self.keyword].value)


def read_dataset(path: Path) -> Content:
    dataset = dcmread(path, force=True, defer_size=DEFERRED_BYTES)
    keyword = next((keyword for keyword in PIXEL_KEYWORDS if keyword in dataset), None)
    if keyword is None:
        raise _missing_pixels(path, dataset)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        dataset.file_meta.TransferSyntaxUID = SYNTAXES[dataset.original_encoding]
    # The oldest files leave these out.
    for name, usual in ("SamplesPerPixel", 1), ("PhotometricInterpretation", "MONOCHROME2"):
        dataset.setdefault(name, usual)
    header = Attributes(dataset)
    for name in "Rows", "Columns", "BitsAllocated":
        if header.number(name, 0) < 1:
            raise FileError(f"it has pixels, but its header has no {name}")
    count = int(header.number("NumberOfFrames", 0)) or 1

    element, size = dataset.get_item(keyword, keep_deferred=True), path.stat().st_size
    assert isinstance(element, RawDataElement)
    if element.length == UNDEFINED_LENGTH:
        fits = 0 < count <= size // ITEM_BYTES
    else:
        is_deflated = dataset.file_meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian
        if not is_deflated and element.value_tell + element.length > size:
            raise FileError(CUT)
        # Padding is common, but a whole frame more means that the header is wrong.
        expected = get_expected_length(dataset)
        fits = 0 <= element.length - expected < max(expected // count, 2)
    if not fits:
        raise FileError(MISCOUNTED)
    return Content(dataset, keyword, count)


def _missing_pixels(path: Path, dataset: Dataset) -> FileError:
    """Tells a header that was saved alone from a file that was cut, as far as its end shows."""
    # pydicom drops the whole dataset when compressed pixels lack their end.
    if not len(dataset):
        return FileError(CUT)
    tag = max(dataset.keys())
    last = dataset.get_item(tag, keep_deferred=True)
    if isinstance(last, RawDataElement) and last.value_tell + last.length != path.stat().st_size:
        return FileError(TRUNCATED)
    if tag >= Tag("PixelRepresentation"):
        return FileError("it is a DICOM header without pixels")
    return FileError("it ends before any pixels: it is truncated, or was saved without them")
