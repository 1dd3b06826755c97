"""What we write is read back, by us and by others, or refused before it is written."""

import os
import resource
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from io_image_checks import (
    OBLIQUE,
    RAS,
    SHEARED,
    VOXELS,
    assert_reads_as,
    in_an_empty_folder_with_no_noise,  # noqa: F401
    matrix_of,
)
from voxkiln import Grid
from voxkiln.io import FileError, HostImage, read_image, write_image
from voxkiln.io.images import image_files, names_image, vector_image_files, write_vector_image

VOLUMES = """nii nii.gz hdr img hdr.gz img.gz nrrd nhdr mha mhd mgz mgh mnc mnc2 mnc.gz vtk gipl
gipl.gz mrc rec"""
PLACED = [*VOLUMES.split(), "dcm", "dicom"]
PICTURES = ["tif", "tiff", "png", "jpg", "jpeg", "bmp"]
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8", ">i2", "?", "f2"]


def random_image(random):
    shape = tuple(random.integers(1, 6, random.choice([2, 3, 3, 4])))
    dtype = np.dtype(random.choice(TYPES + ["u1"] * 6))
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        voxels = random.integers(limits.min, limits.max, shape, dtype.name, endpoint=True)
    else:
        voxels = random.normal(size=shape) > 0 if dtype.kind == "b" else random.normal(size=shape)
    count = min(len(shape), 3)
    turned = np.linalg.qr(random.normal(size=(count, count)))[0] * random.choice([-1, 1], count)
    sheared = turned @ (np.eye(count) + np.eye(count, k=1) / 3)
    axes = [np.eye(count), np.eye(count), turned, sheared][random.integers(4)]
    matrix = np.eye(count + 1)
    matrix[:-1] = np.column_stack(
        [axes * random.uniform(0.3, 3, count), random.normal(0, 50, count)]
    )
    return HostImage(voxels.astype(dtype, order=random.choice(["C", "F"])), matrix, 1.5)


def places(shape, matrix):
    """Of every voxel, in 3D."""
    count = len(matrix) - 1
    points = np.argwhere(np.ones(shape[:count])) @ matrix[:-1, :-1].T + matrix[:-1, -1]
    return np.pad(points, ((0, 0), (0, 3 - count)))


def as_others_read(name):
    """Each library's voxels, in our order, and its matrix to LPS."""
    ending = name.lower().removesuffix(".gz").rpartition(".")[2]
    if ending in ("nii", "hdr", "img", "mgz", "mgh"):
        image = nibabel.load(name)
        yield np.asarray(image.dataobj), RAS @ image.affine
    if ending in ("nrrd", "nhdr"):
        voxels, header = nrrd.read(name)
        count = len(header["space origin"])
        rows = np.column_stack([header["space directions"][:count].T, header["space origin"]])
        yield voxels, np.vstack([rows, np.eye(count + 1)[-1]])
    if ending not in ("mgz", "mgh") and not name.endswith("mnc.gz"):
        image = sitk.ReadImage(name)
        voxels, matrix = sitk.GetArrayFromImage(image).T, matrix_of(image)
        if image.GetNumberOfComponentsPerPixel() > 1:
            voxels = voxels[0] if ending == "bmp" else np.moveaxis(voxels, 0, -1)
        if ending.startswith("mnc"):  # ITK takes MINC's RAS for its own LPS.
            matrix = np.diag([-1, -1, 1, 1][: len(matrix)]) @ matrix
        yield voxels, matrix


@pytest.mark.parametrize("ending", [*PLACED, "tif", "tiff", "png", "bmp"])
def test_any_image_comes_back_or_is_refused_beforehand(ending):
    random, name, written = np.random.default_rng(list(ending.encode())), f"a.{ending}", 0
    while written < 12:
        image = random_image(random)
        voxels = image.voxels
        try:
            files = image_files(name, voxels.shape, image.matrix, voxels.dtype)
        except FileError as refusal:
            assert ending not in ("nrrd", "nhdr", "mha", "mhd")
            with pytest.raises(FileError) as second:
                write_image(name, image)
            assert str(second.value) == str(refusal) and not os.listdir()
            continue
        write_image(name, image)
        written += 1
        assert sorted(files) == sorted(Path().iterdir())
        ours = read_image(name, volume="all")
        assert ours.voxels.ndim < 4 or ours.time_step == 1.5
        for found, matrix in [(ours.voxels, ours.matrix), *as_others_read(name)]:
            assert found.squeeze().tolist() == voxels.squeeze().tolist()
            if ending in PLACED:
                found_places = places((*found.shape, 1), matrix)
                np.testing.assert_allclose(
                    found_places, places(voxels.shape, image.matrix), atol=1e-3
                )
        for file in files:
            file.unlink()


@pytest.mark.parametrize("ending", ["nii", "nrrd", "mha"])
@pytest.mark.parametrize("dtype", ["u8", "i8", "f8", "i1"])
def test_the_main_formats_keep_the_type(ending, dtype):
    write_image(f"a.{ending}", HostImage(VOXELS.astype(dtype), OBLIQUE))
    assert_reads_as(f"a.{ending}", VOXELS.astype(dtype), OBLIQUE)


def test_nibabel_places_our_minc():
    write_image("a.mnc", HostImage(VOXELS, SHEARED))
    image = nibabel.load("a.mnc")
    assert np.array_equal(image.get_fdata().T, VOXELS)
    np.testing.assert_allclose(RAS @ image.affine[:, [2, 1, 0, 3]], SHEARED, atol=1e-9)


def small_image(ending):
    values = np.random.default_rng(0).integers(0, 256, (30, 20, 4), np.uint8).astype("f4")
    if ending.lower() in PICTURES[2:]:
        return HostImage(values[..., 0], np.eye(3))
    return HostImage(values.astype("u1"), np.eye(4))


@pytest.mark.parametrize("ending", PLACED + PICTURES)
def test_a_name_in_upper_case_and_beyond_ascii(ending):
    name, image = f"é 1.b.{ending.upper()}", small_image(ending)
    write_image(name, image, floats="rounded")
    files = image_files(name, image.voxels.shape, image.matrix, image.voxels.dtype, "rounded")
    assert names_image(name) and sorted(files) == sorted(Path().iterdir())
    slack = 20 if ending.startswith("jp") else 0
    np.testing.assert_allclose(read_image(name).voxels, image.voxels, atol=slack)


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "mha", "mgz"])
def test_equal_images_give_equal_files(ending, monkeypatch):
    write_image(f"a.{ending}", small_image(ending))
    monkeypatch.setattr("time.time", lambda: 1e9)
    write_image(f"b.{ending}", small_image(ending))
    assert Path(f"a.{ending}").read_bytes() == Path(f"b.{ending}").read_bytes()


@pytest.mark.parametrize("ending", PLACED + PICTURES)
def test_a_short_write_raises_and_leaves_nothing(ending):
    name, image = f"a.{ending}", small_image(ending)
    write_image(name, image, floats="rounded")
    size = max(path.stat().st_size for path in Path().iterdir())
    for path in list(Path().iterdir()):
        path.unlink()
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    # DICOM's fresh identifiers vary in length.
    for limit in size - (64 if ending.startswith("d") else 1), size - 70, size // 2, 100, 0:
        with pytest.raises(FileError, match=r"cannot be written: .*(too large|disk may be full)"):
            try:
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
                write_image(name, image, floats="rounded")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert not os.listdir()


@pytest.mark.parametrize(
    ("ending", "shape", "matrix", "dtype", "cause"),
    [
        ("xyz", (4, 5, 6), OBLIQUE, "u1", "ending"),
        ("nii", (4, 5, 6), SHEARED, "u1", "shear"),
        ("nii", (4, 5, 6), OBLIQUE * [1e-6, 1, 1, 1.1], "u1", "position"),
        ("nii", (40000, 2), np.eye(3), "u1", "32767 voxels"),
        ("nrrd", (4, 5, 6), OBLIQUE, "c8", "type"),
        ("nrrd", (4, 5, 6), np.diag([1, 0, 1, 1]), "u1", "singular"),
        ("mgz", (4, 5, 6), OBLIQUE, "i8", "type"),
        ("vtk", (4, 5, 6), OBLIQUE, "u1", "orientation"),
        ("vtk", (4, 5, 6, 2), np.eye(4), "u1", "several volumes"),
        ("dcm", (4, 5, 6), np.diag([1, 1, -1, 1]), "u1", "orientation"),
        ("dcm", (4, 5, 6), OBLIQUE, "i2", "type"),
        ("png", (4, 5, 6), OBLIQUE, "u1", "one slice"),
        ("png", (4, 5), np.eye(3), "f4", "type"),
        ("jpg", (4, 5), np.eye(3), "u1", "JPEG would change"),
    ],
)
def test_what_a_format_cannot_hold(ending, shape, matrix, dtype, cause):
    with pytest.raises(FileError, match=f"^a.{ending} cannot be written: .*{cause}"):
        image_files(f"a.{ending}", shape, matrix, dtype)


@pytest.mark.parametrize("name", ["50%.mhd", "LISTED.mhd", " a.mhd", " a.nhdr"])
def test_a_name_that_a_detached_header_cannot_give(name):
    with pytest.raises(FileError, match=r"cannot be written: .*data file"):
        image_files(name, VOXELS.shape, OBLIQUE, VOXELS.dtype)
    with pytest.raises(FileError, match=r"cannot be written: .*data file"):
        write_image(name, HostImage(VOXELS, OBLIQUE))


@pytest.mark.parametrize(
    ("floats", "values", "pixels"),
    [
        ("rounded", [-3, 1.4, 1.6, 300, np.nan], np.uint8([0, 1, 2, 255, 0])),
        ("rounded", [-3, 1.4, 1.6, 900, 1e9], np.uint16([0, 1, 2, 900, 65535])),
        ("stretched", [0, 1e-8, 2e-8, 5e-8, np.inf], np.uint8([0, 51, 102, 255, 255])),
    ],
)
def test_floats_in_a_picture(floats, values, pixels):
    write_image("a.png", HostImage(np.float32(values)[:, None, None], OBLIQUE), floats=floats)
    with Image.open("a.png") as picture:
        np.testing.assert_array_equal(picture, pixels[None], strict=True)
    np.testing.assert_allclose(sitk.ReadImage("a.png").GetSpacing(), (0.8, 1.5), rtol=1e-5)


def test_floats_past_a_byte_are_not_clipped_into_a_bmp():
    with pytest.raises(FileError, match="values up to 900"):
        write_image("a.bmp", HostImage(np.float32([[0, 900]]), np.eye(3)), floats="rounded")


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "nhdr", "mha", "mhd"])
@pytest.mark.parametrize("shape", [(4, 5), (4, 5, 6), (3, 3, 3)])
def test_itk_reads_our_fields(ending, shape):
    matrix = OBLIQUE if len(shape) == 3 else np.array([[0.6, -1.6, 5], [0.8, 1.2, 7], [0, 0, 1]])
    vectors = np.random.default_rng(0).normal(size=(*shape, len(shape)))
    grid = Grid(shape, matrix, fortran=True)
    write_vector_image(name := f"a.{ending}", grid, vectors)
    assert sorted(vector_image_files(name, grid)) == sorted(Path().iterdir())
    field = sitk.ReadImage(name)
    np.testing.assert_array_equal(np.moveaxis(sitk.GetArrayFromImage(field).T, 0, -1), vectors)
    np.testing.assert_allclose(matrix_of(field), matrix, atol=1e-5)
    with pytest.raises(FileError, match="cannot hold vectors"):
        vector_image_files("a.mgz", grid)
