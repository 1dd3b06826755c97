"""A damaged image file is refused as such, and never misread."""

import gzip
import re
import shutil
import struct
import sys
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from io_image_checks import (
    assert_refused,
    in_an_empty_folder_with_no_noise,  # noqa: F401
)
from voxkiln.io import FileError, HostImage, read_image, write_image

VALUES = np.random.default_rng(0).integers(100, 256, (3, 10, 11), np.uint8)
BY_ITK = """nii nii.gz hdr img.gz mha packed.mha mhd packed.mhd nrrd packed.nrrd nhdr packed.nhdr
vtk gipl gipl.gz mrc mnc tif packed.tif 2d.tif 2d.png 2d.jpg 2d.bmp"""


def save(ending):
    name = f"a.{ending}"
    if ending in BY_ITK.split():
        image = sitk.GetImageFromArray(VALUES[0] if "2d" in ending else VALUES)
        image.SetSpacing([1.25] * image.GetDimension())
        sitk.WriteImage(image, name, "packed" in ending)
    elif ending == "1.mnc":
        shutil.copyfile(Path(nibabel.__file__).parent / "tests/data/tiny.mnc", name)
    elif ending.startswith("palette"):
        Image.fromarray(VALUES[0]).convert("P").save(name)
    else:
        write_image(name, HostImage(np.stack([VALUES] * 2, -1), np.eye(4), 2.5))
    return name


@pytest.mark.parametrize(
    "ending", [*BY_ITK.split(), "1.mnc", "4d.mgz", "4d.nhdr", "palette.png", "palette.tif"]
)
def test_a_file_that_is_cut_anywhere(ending):
    name = save(ending)
    whole = read_image(name, volume="all")
    for file in whole.files:
        content = file.read_bytes()
        size = len(content)
        cuts = {*range(0, size, size // 40 + 1), *range(8), *range(size - 14, size)}
        for cut in sorted(cuts):
            file.write_bytes(content[:cut])
            try:
                image = read_image(name, volume="all")
            except FileError as error:
                assert "truncated" in str(error), f"{file} cut to {cut} of {size}"
            else:
                assert np.array_equal(image.voxels, whole.voxels), f"{file} cut to {cut}"
                assert np.array_equal(image.matrix, whole.matrix), f"{file} cut to {cut}"
                assert image.time_step == whole.time_step
        file.write_bytes(content)


@pytest.mark.parametrize("has_isal", [True, False])
@pytest.mark.parametrize(
    "ending", ["nii.gz", "packed.mha", "packed.nrrd", "gipl.gz", "4d.mgz", "2d.png"]
)
def test_a_bit_that_fails_the_checksum(ending, has_isal, monkeypatch):
    if not has_isal:
        monkeypatch.setitem(sys.modules, "isal", None)
    path = Path(save(ending))
    read_image(path, volume="all")
    content = bytearray(path.read_bytes())
    content[-40] ^= 4
    path.write_bytes(content)
    assert_refused(path, "truncated or damaged", volume="all")


@pytest.mark.parametrize(
    "ending", ["nii", "nii.gz", "nrrd", "packed.nrrd", "mha", "packed.mha", "vtk", "gipl", "mrc"]
)
def test_a_header_that_promises_terabytes(ending):
    path = Path(save(ending))
    content = gzip.decompress(path.read_bytes()) if ending == "nii.gz" else path.read_bytes()
    layout = {"nii": "<3h", "nii.gz": "<3h", "gipl": ">3h", "mrc": "<3i"}.get(ending)
    sizes = [(11, 10, 3), (30000,) * 3]
    old, new = (struct.pack(layout, *s) if layout else b"%d %d %d" % s for s in sizes)
    content = content.replace(old, new, 1)
    path.write_bytes(gzip.compress(content) if ending == "nii.gz" else content)
    assert_refused(path, "truncated or damaged: it ends before its last voxel")


def test_a_png_that_promises_more_than_it_can_hold():
    content = Path(save("2d.png")).read_bytes()
    chunk = b"IHDR" + struct.pack(">2i", 9000, 9000) + content[24:29]
    Path("a.png").write_bytes(
        content[:12] + chunk + zlib.crc32(chunk).to_bytes(4, "big") + content[33:]
    )
    assert_refused("a.png", "truncated or damaged: it ends before its last voxel")


def test_a_compressed_metaimage_that_is_cut_and_does_not_say_its_length():
    content = Path(save("packed.mha")).read_bytes()
    Path("a.mha").write_bytes(re.sub(rb"CompressedDataSize.*\n", b"", content)[:-30])
    assert_refused("a.mha", "truncated")
