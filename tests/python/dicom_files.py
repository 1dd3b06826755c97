"""Builds DICOM files from voxels that are indexed x, y and z, and their matrix to LPS."""

import copy
import struct
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from scipy.spatial.transform import Rotation


def speckles(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 4000, shape, np.uint16)


def grid(spacing=(0.7, 1.1, 2.5), angles=(20, -35, 50), origin=(-30, 20, 11)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * spacing
    matrix[:3, 3] = origin
    return matrix


def item(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def instance(kind, **attributes):
    identity = {"SOPInstanceUID": uid.generate_uid(), "SeriesInstanceUID": "1.2.3"}
    dataset = item(**{"SOPClassUID": kind, "SeriesNumber": 3} | identity | attributes)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def image(pixels, kind=uid.MRImageStorage, colours="MONOCHROME2", **attributes):
    """`pixels` are indexed as in the file: by frame if there are several, row, column, colour."""
    dataset = instance(kind)
    dataset.set_pixel_data(np.ascontiguousarray(pixels), colours, 8 * pixels.itemsize)
    dataset.update(item(**attributes))
    return dataset


def placing(matrix, k=0, decimals=6):
    spacing = np.linalg.norm(matrix[:3, :2], axis=0)
    return {
        "ImagePositionPatient": (matrix @ [0, 0, k, 1])[:3].round(decimals).tolist(),
        "ImageOrientationPatient": (matrix[:3, :2] / spacing).T.round(6).ravel().tolist(),
        "PixelSpacing": spacing[::-1].round(6).tolist(),
    }


def slices(voxels, matrix, decimals=6, **attributes):
    """An attribute may be a function of the slice's index."""
    return [
        image(
            voxels[:, :, k].T,
            **placing(matrix, k, decimals)
            | {name: value(k) if callable(value) else value for name, value in attributes.items()},
        )
        for k in range(voxels.shape[2])
    ]


def enhanced(frames, indices=None):
    """One file of what `slices` gives, with each frame's dimension indices."""
    pixels = np.stack([frame.pixel_array for frame in frames])
    dataset = image(pixels, uid.EnhancedMRImageStorage)
    dataset.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[
                item(ImageOrientationPatient=frames[0].ImageOrientationPatient)
            ],
            PixelMeasuresSequence=[item(PixelSpacing=frames[0].PixelSpacing)],
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=frame.ImagePositionPatient)],
            PixelValueTransformationSequence=[item(RescaleSlope=frame.get("RescaleSlope", 1))],
            FrameContentSequence=[item(DimensionIndexValues=indices[n] if indices else None)],
        )
        for n, frame in enumerate(frames)
    ]
    return dataset


def mosaic(voxels, matrix, **attributes):
    """As Siemens writes it: the position is that of the whole, centred on the first slice."""
    columns, rows, count = voxels.shape
    side = int(np.ceil(np.sqrt(count)))
    tiles = [*voxels.T, *np.zeros((side**2 - count, rows, columns), voxels.dtype)]
    pixels = np.block([tiles[row * side : (row + 1) * side] for row in range(side)])
    whole, depth = matrix.copy(), np.linalg.norm(matrix[:3, 2])
    whole[:, 3] = matrix @ [-(side - 1) * columns / 2, -(side - 1) * rows / 2, 0, 1]
    dataset = image(pixels, **placing(whole), **attributes)
    dataset.ImageType = ["ORIGINAL", "PRIMARY", "M", "MOSAIC"]
    dataset.SpacingBetweenSlices = round(depth, 6)
    csa = b"SV10\4\3\2\1" + struct.pack("<2I", 2, 77)
    for name, kind, values in [
        (b"NumberOfImagesInMosaic", b"US", [count]),
        (b"SliceNormalVector", b"FD", matrix[:3, 2] / depth),
    ]:
        csa += struct.pack("<64si4s3i", name, len(values), kind, 0, len(values), 77)
        csa += b"".join(struct.pack("<4i32s", 32, 32, 77, 32, str(v).encode()) for v in values)
    dataset.private_block(0x29, "SIEMENS CSA HEADER", create=True).add_new(0x10, "OB", csa)
    return dataset


def changed(dataset, **attributes):
    other = copy.deepcopy(dataset)
    other.update(item(**attributes))
    return other


def save(dataset, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return Path(path)


def save_all(datasets, folder, name="{}.dcm"):
    """Under names that say nothing of their order. Returns the paths, in the datasets' order."""
    numbers = np.random.default_rng(len(datasets)).permutation(len(datasets))
    return [save(one, folder / name.format(n)) for one, n in zip(datasets, numbers, strict=True)]
