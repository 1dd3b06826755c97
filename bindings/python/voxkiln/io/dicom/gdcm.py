"""Decodes lossless and 12-bit JPEG, JPEG-LS and the like with the GDCM inside SimpleITK."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate, get_frame

from ..errors import FileError
from ..image_formats.quiet import quietly
from .datasets import MISCOUNTED

LAYOUT = """Rows Columns SamplesPerPixel PhotometricInterpretation PlanarConfiguration BitsAllocated
BitsStored HighBit PixelRepresentation"""
#: The JPEG library says this on standard error alone, and makes up the pixels that it lacks.
CORRUPTION = re.compile(rb"premature end|bad Huffman code|instead of RST", re.IGNORECASE)


def decode_with_gdcm(dataset: Dataset, index: int) -> NDArray[Any]:
    """The stored values of one frame, with colour as RGB."""
    syntax = dataset.file_meta.TransferSyntaxUID
    failure = f"its pixels cannot be decoded as {syntax.name}"
    with tempfile.TemporaryDirectory() as folder:
        file, log = Path(folder, "frame.dcm"), Path(folder, "log")
        _bare_frame(dataset, index).save_as(file, enforce_file_format=True)
        try:
            with quietly(), log.open("wb") as complaints:
                os.dup2(complaints.fileno(), 2)  # `quietly` puts standard error back.
                image = sitk.ReadImage(str(file), imageIO="GDCMImageIO")
        except RuntimeError as error:
            raise FileError(failure) from error
        if CORRUPTION.search(log.read_bytes()):
            raise FileError("its compressed pixels are truncated or damaged")
    pixels: NDArray[Any] = np.array(sitk.GetArrayViewFromImage(image)[0])
    if pixels.shape[:2] != (dataset.Rows, dataset.Columns):
        raise FileError(MISCOUNTED)
    return pixels


def _bare_frame(dataset: Dataset, index: int) -> Dataset:
    """GDCM reads only files, and would apply its own rules to all else in the header."""
    bare = Dataset()
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.UID("1.2")
    for keyword in LAYOUT.split():
        if keyword in dataset:
            setattr(bare, keyword, dataset[keyword].value)
    if bare.SamplesPerPixel == 1:
        bare.PhotometricInterpretation = "MONOCHROME2"
    count = int(dataset.get("NumberOfFrames") or 1)
    bare.PixelData = encapsulate([get_frame(dataset.PixelData, index, number_of_frames=count)])
    return bare
