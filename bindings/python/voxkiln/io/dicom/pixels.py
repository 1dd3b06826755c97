"""Decodes frames into the modality's own units."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import pixel_array

from ..colour import to_grey
from ..errors import FileError
from .datasets import read_dataset
from .files import DicomFile
from .frames import Frame

JPEG_SYNTAXES = {
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
}


def read_voxels(volumes: list[list[Frame]]) -> NDArray[Any]:
    """Indexed x, y, z, and by volume if there are several."""
    frames = [frame for volume in volumes for frame in volume]
    shape = len(frames), frames[0].plane.rows, frames[0].plane.columns
    slices = _slices(frames)
    first, pixels = next(slices)
    voxels, filled = np.empty(shape, pixels.dtype), [first]
    voxels[first] = pixels
    for number, pixels in slices:
        # A slice with its own scaling may need a wider type than those before it.
        if (common := _common_type(voxels.dtype, pixels.dtype)) != voxels.dtype:
            wider = np.empty(shape, common)
            wider[filled] = voxels[filled]
            voxels = wider
        voxels[number] = pixels
        filled.append(number)
    return (voxels.reshape(len(volumes), -1, *shape[1:]) if len(volumes) > 1 else voxels).T


def _slices(frames: list[Frame]) -> Iterator[tuple[int, NDArray[Any]]]:
    """Each with its number in `frames`. A file is opened once, and a mosaic is decoded once."""
    numbers: dict[DicomFile, dict[int, list[int]]] = {}
    for number, frame in enumerate(frames):
        numbers.setdefault(frame.file, {}).setdefault(frame.index, []).append(number)
    for file, by_index in numbers.items():
        with file.blamed():
            dataset = read_dataset(file.path).dataset
            for index, tiles in by_index.items():
                pixels = _values(_decode(dataset, index), dataset, frames[tiles[0]])
                for number in tiles:
                    (top, left), plane = frames[number].corner, frames[number].plane
                    yield number, pixels[top : top + plane.rows, left : left + plane.columns]


def _common_type(a: np.dtype[Any], b: np.dtype[Any]) -> np.dtype[Any]:
    common = np.promote_types(a, b)
    return common if common in (a, b) or common.itemsize <= 4 else np.dtype(np.float32)


def _decode(dataset: Dataset, index: int) -> NDArray[Any]:
    """pydicom decodes what it can, and GDCM the kinds of JPEG for which pydicom has no plug-in."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax not in {*uid.UncompressedTransferSyntaxes, uid.RLELossless, *JPEG_SYNTAXES}:
        raise FileError(f"its transfer syntax is not supported: {syntax.name}")
    try:
        pixels = pixel_array(dataset, index=index)
    except MemoryError:
        raise
    except Exception as error:
        if syntax not in JPEG_SYNTAXES:
            cause = str(error).splitlines()[-1].strip()
            raise FileError(f"its pixels cannot be decoded: {cause}") from error
        from .gdcm import decode_with_gdcm

        pixels = decode_with_gdcm(dataset, index)
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _values(stored: NDArray[Any], dataset: Dataset, frame: Frame) -> NDArray[Any]:
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    if stored.ndim == 3:
        return to_grey(stored)
    bits = dataset.get("BitsStored")
    tables = dataset.get("ModalityLUTSequence")
    if tables:
        stored, bits = apply_modality_lut(stored, dataset), tables[0].LUTDescriptor[2]
    if dataset.PhotometricInterpretation == "MONOCHROME1" and stored.dtype.kind != "f":
        # Its least value is white. As in ITK, the stored range is turned over before rescaling.
        stored = ~stored if stored.dtype.kind == "i" else (2**bits - 1) - stored
    return stored if tables else _rescaled(stored, frame.slope, frame.intercept)


def _rescaled(stored: NDArray[Any], slope: float, intercept: float) -> NDArray[Any]:
    if (slope, intercept) == (1, 0):
        return stored
    values: NDArray[np.float64] = np.multiply(stored, slope, dtype=np.float64)
    values += intercept
    if stored.dtype.kind != "f" and slope % 1 == intercept % 1 == 0:
        ends = [int(end) * slope + intercept for end in (stored.min(), stored.max())]
        for kind in np.int16, np.int32:
            if np.iinfo(kind).min <= min(ends) and max(ends) <= np.iinfo(kind).max:
                return values.astype(kind)
    return values.astype(np.float32)
