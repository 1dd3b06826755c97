"""Writes one DICOM file, by pydicom. ITK leaves out the position of a process's first slice."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np

from ...grid import to_4x4
from .stored import Contents, directions

#: The standard requires these, and allows them to be empty.
_UNKNOWN = """PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID
AccessionNumber ReferringPhysicianName SeriesNumber InstanceNumber"""
_FRESH = "SOPInstanceUID StudyInstanceUID SeriesInstanceUID FrameOfReferenceUID"


def _dataset(**attributes: Any) -> Any:
    from pydicom import Dataset

    dataset: Any = Dataset()
    dataset.update(attributes)
    return dataset


def _decimals(values: Any) -> list[str]:
    from pydicom.valuerep import format_number_as_ds

    return [format_number_as_ds(float(value)) for value in values]


def write(path: Path, contents: Contents) -> None:
    from pydicom import uid

    voxels = contents.voxels
    columns, rows, frames = (*voxels.shape, 1)[:3]
    matrix = to_4x4("matrix", contents.matrix, voxels.ndim)
    across, down, between = _decimals(np.linalg.norm(matrix[:3, :3], axis=0))
    measures = _dataset(PixelSpacing=[down, across], SpacingBetweenSlices=between)
    orientation = _dataset(ImageOrientationPatient=_decimals(directions(matrix).T[:2].flat))
    positions = [
        _dataset(ImagePositionPatient=_decimals(matrix[:3] @ (0, 0, k, 1))) for k in range(frames)
    ]
    bits = 8 * voxels.itemsize
    dataset = _dataset(
        **dict.fromkeys(_UNKNOWN.split()),
        **{keyword: uid.generate_uid() for keyword in _FRESH.split()},
        Modality="OT",
        ConversionType="WSD",
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        Rows=rows,
        Columns=columns,
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=int(voxels.dtype.kind == "i"),
        PixelData=voxels.astype(voxels.dtype.newbyteorder("<"), copy=False).tobytes("F"),
    )
    if frames == 1:
        dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
        for part in measures, orientation, positions[0]:
            dataset.update(part)
    else:
        dataset.SOPClassUID = {
            8: uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
            16: uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
        }[bits]
        dataset.NumberOfFrames = frames
        dataset.FrameIncrementPointer = "PerFrameFunctionalGroupsSequence"
        dataset.RescaleIntercept, dataset.RescaleSlope, dataset.RescaleType = 0, 1, "US"
        dataset.SharedFunctionalGroupsSequence = [
            _dataset(PixelMeasuresSequence=[measures], PlaneOrientationSequence=[orientation])
        ]
        dataset.PerFrameFunctionalGroupsSequence = [
            _dataset(PlanePositionSequence=[position]) for position in positions
        ]
    dataset.ensure_file_meta()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    # In memory first, as pydicom rewords a failed write past recognition.
    content = io.BytesIO()
    dataset.save_as(content, enforce_file_format=True)
    path.write_bytes(content.getbuffer())
