"""Ordinary files of other programs give the right voxels in the right place."""

import bz2
import gzip
import os
import shutil
import subprocess
import sys
import warnings
import zlib
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

import scans
from io_image_checks import (
    OBLIQUE,
    RAS,
    SHEARED,
    VOXELS,
    assert_reads_as,
    assert_refused,
    in_an_empty_folder_with_no_noise,  # noqa: F401
    matrix_of,
)
from voxkiln.io import FileError, read_image
from voxkiln.io.images import read_vector_image

NIBABEL_DATA = Path(nibabel.__file__).parent / "tests/data"
SERIES = np.stack([VOXELS, -VOXELS], axis=-1)


def save_nifti(name="a.nii", voxels=VOXELS, sform=OBLIQUE, qform=None, codes=(2, 1), **fields):
    """The forms are to LPS."""
    image = nibabel.Nifti1Image(voxels, None, dtype=voxels.dtype)
    if qform is not None:
        image.header.set_qform(RAS @ qform, codes[1])
    if sform is not None:
        image.header.set_sform(RAS @ sform, codes[0])
    nibabel.save(image, name)
    if fields:
        with open(name, "r+b") as file:
            header = nibabel.Nifti1Header(file.read(348))
            for field, value in fields.items():
                header[field] = value
            file.seek(0)
            file.write(header.binaryblock)
    return name


def save_by_itk(name, voxels=VOXELS, matrix=OBLIQUE, packed=False):
    axes = [*range(len(matrix) - 1)][::-1]
    sitk.WriteImage(scans.Scan(voxels.T, matrix[:, [*axes, -1]]).simpleitk(), name, packed)
    return name


def moved(matrix, step):
    return matrix + np.outer([*step, 0], [0, 0, 0, 1])


# NIfTI and Analyze


def test_a_compressed_nifti_is_not_taken_for_its_namesake():
    save_nifti("a.nii", -VOXELS)
    assert assert_reads_as(save_nifti("a.nii.gz"), VOXELS, OBLIQUE).files == (Path("a.nii.gz"),)


def test_nan_and_infinity_stay_in_a_nifti():
    voxels = VOXELS.astype(np.float32)
    voxels[1], voxels[2] = np.nan, -np.inf
    assert_reads_as(save_nifti(voxels=voxels), voxels, OBLIQUE)


@pytest.mark.parametrize(("code", "in_a_millimetre"), [(0, 1), (1, 1e-3), (2, 1), (3, 1e3)])
@pytest.mark.parametrize("form", ["sform", "qform"])
def test_a_niftis_origin_and_spacing_become_millimetres(code, in_a_millimetre, form):
    forms = {"sform": None, form: np.diag([in_a_millimetre] * 3 + [1]) @ OBLIQUE}
    assert_reads_as(save_nifti(**forms, xyzt_units=code), VOXELS, OBLIQUE)


@pytest.mark.parametrize("qform", [None, SHEARED, OBLIQUE], ids=["none", "nearest", "untilted"])
def test_an_sforms_shear_is_kept(qform):
    assert_reads_as(save_nifti(sform=SHEARED, qform=qform), VOXELS, SHEARED)


@pytest.mark.parametrize("codes", [(1, 1), (2, 1), (4, 4)])
@pytest.mark.parametrize(
    ("sform", "qform"),
    [
        (OBLIQUE, moved(OBLIQUE, (0, 0.2, 0))),
        (OBLIQUE, OBLIQUE * [1, 1, -1, 1]),
        (OBLIQUE, OBLIQUE * [1, 1.01, 1, 1]),
        (SHEARED, OBLIQUE * [-1, 1, 1, 1]),
    ],
    ids=["moved", "mirrored", "scaled", "sheared and mirrored"],
)
def test_forms_that_disagree_need_a_choice(sform, qform, codes):
    name = save_nifti(sform=sform, qform=qform, codes=codes)
    assert assert_refused(name, "sform and qform disagree").option == "geometry"
    assert_reads_as(name, VOXELS, sform, geometry="sform")
    assert_reads_as(name, VOXELS, qform, geometry="qform")
    assert_refused(name, "not one of sform", geometry="both")


def test_a_quaternions_rounding_near_a_half_turn_is_no_disagreement():
    for angle in np.geomspace(1e-5, 1e-2, 30):
        matrix = moved(np.eye(4), (90, -120, 70))
        matrix[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        assert_reads_as(save_nifti(sform=matrix, qform=matrix), VOXELS, matrix)


def test_a_form_that_was_never_filled_in_yields_to_the_other():
    blank = np.diag([0.8, 1.5, 2.5, 1])
    assert_reads_as(save_nifti(qform=blank, codes=(1, 1)), VOXELS, OBLIQUE)
    assert_reads_as(save_nifti(sform=np.diag([0, 0, 0, 1]), qform=OBLIQUE), VOXELS, OBLIQUE)
    # Here ITK takes the qform, and nibabel the sform.
    assert_refused(save_nifti(qform=blank, codes=(2, 1)), "disagree")


def test_a_nifti_with_neither_form_lies_as_in_itk():
    name = save_nifti(sform=None, pixdim=[1, 2, 3, 4, 1, 1, 1, 1], sform_code=0)
    assert_reads_as(name, VOXELS, matrix_of(sitk.ReadImage(name)))
    assert_reads_as(name, VOXELS, np.diag([2, 3, 4, 1]))


@pytest.mark.parametrize("kind", ["Nifti2Image", "Nifti2Pair", "Nifti1Pair", "MGHImage"])
@pytest.mark.parametrize("packed", [False, True])
def test_nibabels_other_formats(kind, packed):
    ending = {"Nifti2Image": "nii", "MGHImage": "mgh"}.get(kind, "img") + packed * ".gz"
    name = f"a.{ending}".replace("mgh.gz", "mgz")
    getattr(nibabel, kind)(VOXELS, RAS @ SHEARED).to_filename(name)
    assert set(assert_reads_as(name, VOXELS, SHEARED).files) == set(Path().iterdir())


@pytest.mark.parametrize(
    ("stored", "read"), [("u1", "f4"), ("i2", "f4"), ("i4", "f8"), ("f4", "f4"), ("f8", "f8")]
)
def test_scaling_widens_no_more_than_it_must(stored, read):
    name = save_nifti(voxels=VOXELS.astype(stored), scl_slope=0.5, scl_inter=-7)
    assert_reads_as(name, (VOXELS / 2 - 7).astype(read), OBLIQUE)


def test_a_2d_nifti_is_2d_unless_it_leaves_the_axial_plane():
    flat = np.array([[0.6, -1.6, 5], [0.8, 1.2, 7], [0, 0, 1]])
    assert_reads_as(save_by_itk("a.nii", VOXELS[..., 0], flat), VOXELS[..., 0], flat)
    assert_reads_as(save_nifti(voxels=VOXELS[..., 0]), VOXELS[..., :1], OBLIQUE)


def test_analyze_lies_as_in_spm():
    # Its x runs to the left, and its centre is the origin.
    centred = moved(np.diag([2, -3, 4, 1]), (-3, 6, -10))
    nibabel.AnalyzeImage(VOXELS, np.diag([2, 3, 4, 1])).to_filename("a.hdr")
    np.savetxt("a.mat", np.eye(4))
    assert len(assert_reads_as("a.img", VOXELS, centred).files) == 2
    nibabel.Spm2AnalyzeImage(VOXELS, RAS @ OBLIQUE).to_filename("a.hdr")
    assert Path("a.mat") in assert_reads_as("a.hdr", VOXELS, OBLIQUE).files


def test_voxels_that_start_as_gzip_does_are_not_unpacked():
    voxels = np.resize(np.uint8([0x1F, 0x8B, 8, 0]), (6, 5, 4)).T
    assert_reads_as(save_nifti("a.img", voxels), voxels, OBLIQUE)


def samples_of_nibabel():
    """Those in our formats that have their voxels, and one of each other ending."""
    files = sorted(path for path in NIBABEL_DATA.glob("*.*") if path.suffix != ".dcm")
    others = {path.suffix: path for path in files}
    ours = (".nii", ".gz", ".hdr", ".mnc", ".mgz", ".REC")
    return [path for path in files if path.suffix in ours or others[path.suffix] == path]


@pytest.mark.parametrize("path", samples_of_nibabel(), ids=lambda path: path.name)
def test_nibabels_samples_read_as_there_or_are_refused_for_a_true_reason(path):
    if path.suffix == ".hdr":
        assert_refused(path, "data file .* is missing")
    elif "dconn" in path.name:
        assert_refused(path, "CIFTI")
    elif not {".nii", ".mnc", ".mgz"} & set(path.suffixes):
        assert_refused(path, "not an image in" if path.stat().st_size else "truncated")
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            theirs = nibabel.load(path)
        values = theirs.get_fdata()
        if path.suffix == ".mnc" and values.ndim == 4:
            values = np.moveaxis(values, 0, -1)
        image = read_image(path, volume="all")
        ours, theirs = (
            nibabel.as_closest_canonical(nibabel.Nifti2Image(voxels.astype(float), matrix))
            for voxels, matrix in [(image.voxels, RAS @ image.matrix), (values, theirs.affine)]
        )
        np.testing.assert_allclose(ours.affine, theirs.affine, atol=1e-4)
        slack = 1e-6 * np.nanmax(np.abs(values))
        np.testing.assert_allclose(ours.get_fdata(), theirs.get_fdata(), atol=slack, strict=True)


# NRRD


def save_nrrd(voxels=VOXELS, matrix=OBLIQUE, name="a.nrrd", axis=None, kind="list", **fields):
    """`axis` is one that does not run through space."""
    directions, kinds = list(matrix[:-1, :-1].T), ["domain"] * (len(matrix) - 1)
    if axis is not None:
        directions.insert(axis, np.full(len(matrix) - 1, np.nan))
        kinds.insert(axis, kind)
    header = {"space": "LPS", "space directions": directions, "space origin": matrix[:-1, -1]}
    header |= {field.replace("_", " "): value for field, value in fields.items()}
    nrrd.write(name, voxels, {"kinds": kinds} | header)
    return name


@pytest.mark.parametrize(
    ("space", "signs"),
    [
        ("right-anterior-superior", (-1, -1, 1)),
        ("left-anterior-superior", (1, -1, 1)),
        ("LAS", (1, -1, 1)),
        ("Left-Posterior-Superior", (1, 1, 1)),
        ("scanner-xyz", (1, 1, 1)),
    ],
)
@pytest.mark.parametrize(("unit", "in_a_millimetre"), [("mm", 1), ("microns", 1e3), ("cm", 0.1)])
def test_a_nrrd_in_any_space_and_unit(space, signs, unit, in_a_millimetre):
    stored = np.diag([*np.multiply(signs, in_a_millimetre), 1]) @ SHEARED
    assert_reads_as(save_nrrd(matrix=stored, space=space, space_units=[unit] * 3), VOXELS, SHEARED)


@pytest.mark.parametrize("axis", range(4))
def test_a_nrrd_with_a_list_axis_anywhere(axis):
    name = save_nrrd(np.moveaxis(SERIES, -1, axis), axis=axis)
    assert_reads_as(name, SERIES, OBLIQUE, volume="all")
    assert_reads_as(name, -VOXELS, OBLIQUE, volume=1)


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
def test_a_nrrd_in_any_encoding(encoding, name):
    save_nrrd(VOXELS.astype(">i2"), name=name, encoding=encoding)
    assert set(assert_reads_as(name, VOXELS, OBLIQUE).files) == set(Path().iterdir())


BYTES = VOXELS.astype("<i2").tobytes("F")
NRRD_START = "NRRD0004\ntype: short\ndimension: 3\nsizes: 4 5 6\nendian: little\n"


@pytest.mark.parametrize(
    ("fields", "data"),
    [
        ("encoding: raw\nbyte skip: -1", b"other header" + BYTES),
        ("encoding: raw\nlineskip: 2\nbyteskip: 3", b"one\ntwo\n..." + BYTES + b"and more"),
        ("encoding: gz\nline skip: 1\nbyte skip: 3", b"one\n" + gzip.compress(b"..." + BYTES)),
        ("encoding: gzip\nbyte skip: -1", gzip.compress(b"..." + BYTES)),
        ("encoding: bz2\nbyte skip: 3", bz2.compress(b"..." + BYTES)),
        ("Encoding: HEX\ntype:=T1\n# sizes: 1", BYTES.hex("\n", 35).encode()),
    ],
    ids=["at the end", "skips", "gzip", "gzip at the end", "bzip2", "hex"],
)
def test_a_nrrds_data_after_whatever_comes_first(fields, data):
    Path("é.dat").write_bytes(data)
    Path("a.nhdr").write_bytes(f"{NRRD_START}{fields}\ndata file: é.dat".encode())
    assert_reads_as("a.nhdr", VOXELS, np.eye(4))


@pytest.mark.parametrize(
    ("fields", "spacing", "origin"),
    [
        ("spacings: 2 3 -4", (2, 3, -4), (0, 0, 0)),
        ("spacings: 2 3 4\naxis mins: 10 20 30", (2, 3, 4), (11, 21.5, 32)),
        ("axismins: 0 0 1\naxismaxs: 6 4 6\ncenters: node node node", (2, 1, 1), (0, 0, 1)),
        ('spacings: 2 3 4\nunits: "cm" "cm" "mm"', (20, 30, 4), (0, 0, 0)),
        ("space: RAS\nspace directions: (2, 0, 0) (0, 3, 0) (0, 0, 4)", (-2, -3, 4), (0, 0, 0)),
    ],
)
def test_a_nrrd_header_that_was_typed(fields, spacing, origin):
    header = f"{NRRD_START}{fields}\nencoding: raw\n\n".replace("\n", "\r\n")
    Path("a.nrrd").write_bytes(header.encode() + BYTES)
    assert_reads_as("a.nrrd", VOXELS, moved(np.diag([*spacing, 1]), origin))


def test_a_nrrd_slice_in_space_is_one_voxel_deep():
    header = {"space": "LPS", "space directions": OBLIQUE[:3, :2].T, "space origin": OBLIQUE[:3, 3]}
    nrrd.write("a.nrrd", VOXELS[..., 0], header)
    assert_reads_as("a.nrrd", VOXELS[..., :1], OBLIQUE / [1, 1, 2.5, 1])


@pytest.mark.parametrize(
    "entry", ["LIST\n" + "".join(f"s{k:02}.raw\n" for k in range(6)), "s%02d.raw 0 5 1\n"]
)
@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.nhdr", f"{NRRD_START}encoding: raw\ndata file: "),
        ("a.mhd", "NDims = 3\nDimSize = 4 5 6\nElementType = MET_SHORT\nElementDataFile = "),
    ],
    ids=["nrrd", "metaimage"],
)
def test_a_file_for_each_slice(name, start, entry):
    os.mkdir("in")
    for k in range(6):
        Path(f"in/s{k:02}.raw").write_bytes(BYTES[40 * k :][:40])
    Path("in", name).write_text(start + entry)
    assert set(assert_reads_as(f"in/{name}", VOXELS, np.eye(4)).files) == set(Path("in").iterdir())
    Path("in/s03.raw").write_bytes(BYTES[:39])
    assert_refused(f"in/{name}", "truncated")
    os.remove("in/s03.raw")
    assert_refused(f"in/{name}", "s03.raw is missing")


# MetaImage and MINC


@pytest.mark.parametrize("pack", [zlib.compress, gzip.compress])
def test_a_compressed_big_endian_metaimage(pack):
    header = "NDims = 3\nDimSize = 4 5 6\nElementType = MET_SHORT\nCompressedData = True\n"
    header += "ElementByteOrderMSB = True\nElementDataFile = LOCAL\n"
    Path("a.mha").write_bytes(header.encode() + pack(VOXELS.astype(">i2").tobytes("F")))
    assert_reads_as("a.mha", VOXELS, np.eye(4))


@pytest.mark.parametrize("voxels", [VOXELS, 0 * VOXELS + 7], ids=["labels", "constant"])
def test_minc_is_in_ras_and_keeps_unscaled_integers(voxels):
    # ITK writes its own coordinates, whatever they mean.
    assert_reads_as(save_by_itk("a.mnc", voxels, RAS @ OBLIQUE), voxels, OBLIQUE)


def test_minc_indices_rise_along_x_y_and_z_as_in_itk():
    shutil.copyfile(NIBABEL_DATA / "small.mnc", "a.mnc")
    with h5py.File("a.mnc", "r+") as file:
        file["minc-2.0/dimensions/yspace"].attrs.modify("step", -8.0)
    theirs, ours = sitk.ReadImage("a.mnc"), read_image("a.mnc")
    np.testing.assert_allclose(ours.voxels.T, sitk.GetArrayFromImage(theirs), rtol=1e-5)
    np.testing.assert_allclose(ours.matrix, RAS @ matrix_of(theirs))


def test_minc_from_the_former_command_needs_a_choice():
    with h5py.File(save_by_itk("a.mnc"), "r+") as file:
        file["minc-2.0"].attrs["minc_version"] = np.bytes_("2.4.05")
    assert assert_refused("a.mnc", "LPS").choices == "lps or ras"
    assert_reads_as("a.mnc", VOXELS, OBLIQUE, geometry="lps")
    assert_reads_as("a.mnc", VOXELS, RAS @ OBLIQUE, geometry="ras")


# Pictures and colour

GREYS = np.arange(0, 240, 8, dtype=np.uint8).reshape(5, 6)
COLOURS = np.stack([GREYS, GREYS[::-1], 255 - GREYS], axis=-1)


@pytest.mark.parametrize(
    ("ending", "mode"),
    [(ending, mode) for ending in ("png", "tif", "bmp") for mode in ("L", "RGB", "RGBA", "P")]
    + [("png", "LA"), ("tif", "LA")],
)
def test_grey_stays_exact_however_it_is_stored(ending, mode):
    picture = Image.fromarray(GREYS).convert(mode)
    if mode == "P":
        picture = picture.remap_palette(range(255, -1, -1))
    picture.save(f"a.{ending}")
    assert_reads_as(f"a.{ending}", GREYS.T, np.eye(3))


@pytest.mark.parametrize("ending", ["png", "tif", "bmp"])
def test_a_picture_of_one_bit(ending):
    Image.fromarray(GREYS > 99).save(f"a.{ending}")
    assert_reads_as(f"a.{ending}", np.uint8(255) * (GREYS.T > 99), np.eye(3))


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_16_bits_of_grey_stored_as_colour(ending):
    greys = GREYS.astype(np.uint16) * 251
    sitk.WriteImage(sitk.GetImageFromArray(np.dstack([greys] * 3), isVector=True), f"a.{ending}")
    assert_reads_as(f"a.{ending}", greys.T, np.eye(3))


@pytest.mark.parametrize("ending", ["png", "tif", "bmp", "jpg", "nrrd", "mha", "vtk", "nii"])
def test_colour_becomes_the_grey_that_pillow_gives(ending):
    name, picture = f"a.{ending}", Image.fromarray(COLOURS)
    if ending == "nii":
        rgb = COLOURS.view([(colour, "u1") for colour in "RGB"])[..., 0].T
        save_nifti(name, rgb, np.eye(4))
    elif ending == "jpg":
        picture.save(name)
        picture = Image.open(name)
    else:
        sitk.WriteImage(sitk.GetImageFromArray(COLOURS, isVector=True), name)
    np.testing.assert_allclose(read_image(name).voxels.T, picture.convert("L"), atol=0.51)


@pytest.mark.parametrize("ending", ["png", "tif", "bmp"])
def test_a_palette_gives_a_label_maps_indices_and_a_photographs_grey(ending):
    labels = Image.fromarray(GREYS % 3)
    labels.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    labels.save(f"labels.{ending}")
    assert_reads_as(f"labels.{ending}", GREYS.T % 3, np.eye(3))
    photograph = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8))
    photograph.quantize().save(f"a.{ending}")
    truth = photograph.quantize().convert("L")
    np.testing.assert_allclose(read_image(f"a.{ending}").voxels.T, truth, atol=0.51)


@pytest.mark.parametrize("ending", ["png", "tif", "bmp", "jpg"])
def test_a_pictures_spacing_is_itks(ending):
    Image.fromarray(GREYS).save(f"a.{ending}", dpi=(72, 254))
    expected = matrix_of(sitk.ReadImage(f"a.{ending}"))
    np.testing.assert_allclose(read_image(f"a.{ending}").matrix, expected)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f4"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_tiff_keeps_its_type(dtype, packed):
    voxels = (VOXELS - 60).astype(dtype)
    assert_reads_as(save_by_itk("a.tif", voxels, np.eye(4), packed), voxels, np.eye(4))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_a_transparent_grey_keeps_its_value(dtype):
    greys = (GREYS.astype(int) * 259).astype(dtype)
    Image.fromarray(greys).save("a.png", transparency=0)
    assert_reads_as("a.png", greys.T, np.eye(3))


def test_a_tiffs_pages_are_slices_unless_they_are_something_else():
    pages = [Image.fromarray(GREYS + k) for k in range(4)]
    volume = np.stack(pages).T

    def save(last=pages[-1], **options):
        pages[0].save("a.tif", save_all=True, append_images=[*pages[1:-1], last], **options)
        return "a.tif"

    assert_reads_as(save(compression="tiff_lzw"), volume, np.eye(4))
    assert_reads_as(save(big_tiff=True), volume, np.eye(4))
    assert_reads_as(save(description="ImageJ=1.54\nimages=4\nslices=4\n"), volume, np.eye(4))
    assert_refused(save(description="ImageJ=1.54\nimages=4\nchannels=2\nslices=2\n"), "channels")
    assert_refused(save(description='<Pixels SizeC="1" SizeT="2" SizeZ="2">'), "times")
    assert_refused(save(pages[0].resize((3, 3))), "pages differ")


# Any format


@pytest.mark.parametrize(
    "ending", ["nii", "nii.gz", "hdr", "nrrd", "mha", "mhd", "vtk", "gipl", "gipl.gz", "mrc", "tif"]
)
def test_an_ending_in_upper_case(ending):
    save_by_itk(f"a.{ending}", matrix=np.eye(4))
    for path in list(Path().iterdir()):
        if path.suffix != ".raw":
            path.rename(path.name.upper())
    image = assert_reads_as(f"A.{ending.upper()}", VOXELS, np.eye(4))
    assert set(image.files) == set(Path().iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are all Unicode")
@pytest.mark.parametrize("name", [b"\xe9/a.mhd", b"\xe9/\xe9.mha", b"\xe9/\xe9.vtk"])
def test_a_name_that_is_not_utf8(name):
    os.mkdir("e")
    made = save_by_itk(f"e/a.{name[-3:].decode()}", matrix=np.eye(4))
    os.rename("e", b"\xe9")
    os.rename(b"\xe9" + made[1:].encode(), name)
    assert_reads_as(os.fsdecode(name), VOXELS, np.eye(4))


def test_a_name_that_lies():
    os.rename(save_nifti("a.nii"), "plain.nii.gz")
    os.rename(save_nifti("a.nii.gz"), "packed.nii")
    for name in "plain.nii.gz", "packed.nii":
        assert_reads_as(name, VOXELS, OBLIQUE)
    for name in "a.jpg", "a.lsm", "a":
        Image.fromarray(GREYS).save(name, "TIFF")
        assert_reads_as(name, GREYS.T, np.eye(3))
    os.rename(save_by_itk("a.dcm", VOXELS.astype("u2")), "dicom.img")
    assert np.array_equal(read_image("dicom.img").voxels, VOXELS)


@pytest.mark.parametrize("ending", ["nii", "nrrd", "mha"])
def test_several_volumes_need_a_choice(ending):
    volumes = [sitk.ReadImage(save_by_itk("a.mha", voxels)) for voxels in (VOXELS, -VOXELS)]
    sitk.WriteImage(sitk.JoinSeries(volumes, 0, 2.5), name := f"b.{ending}")
    refusal = assert_refused(name, "it has 2 volumes")
    assert (refusal.option, refusal.choices) == ("volume", "0 to 1")
    assert assert_reads_as(name, SERIES, OBLIQUE, volume="all").time_step == 2.5
    assert_reads_as(name, -VOXELS, OBLIQUE, volume=1)
    for volume in -1, 2, "last":
        assert_refused(name, "no volume", volume=volume)
    for volume in 0, "all":
        assert_reads_as(save_by_itk(f"a.{ending}"), VOXELS, OBLIQUE, volume=volume)


def test_a_time_step_is_in_seconds():
    name = save_nifti(voxels=SERIES, xyzt_units=2 | 16, pixdim=[1, 1, 1, 1, 800, 1, 1, 1])
    assert read_image(name, volume="all").time_step == pytest.approx(0.8)


def test_whole_files_that_cannot_be_used_are_not_called_damaged():
    Path("a.xyz").write_text("an earlier result")
    os.mkfifo("pipe.nii")
    Path("mesh.vtk").write_text("# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\n")
    Path("alone.img").write_bytes(BYTES)
    sitk.WriteImage(sitk.Image([3, 3], sitk.sitkComplexFloat32), "complex.mha")
    for name, cause in [
        ("none.nii", "no such file"),
        ("a.xyz", "not an image"),
        ("pipe.nii", "not a regular file"),
        ("mesh.vtk", "mesh"),
        ("alone.img", "header alone.hdr is missing"),
        ("complex.mha", "complex|vector"),
        (save_by_itk("LISTED.mhd"), "LIST.* not supported"),
        (save_nifti("complex.nii", VOXELS.astype(np.complex64)), "complex"),
        (save_nifti("5d.nii", np.stack([SERIES] * 2, -1)), "several axes"),
        (save_nrrd(name="miles.nrrd", space_units=["mile"] * 3), "mile"),
        (save_nrrd(name="flat.nrrd", matrix=np.diag([1, 1, 0, 1])), "singular"),
        (save_nrrd(SERIES, name="pairs.nrrd", axis=3, kind="complex"), "vector image"),
    ]:
        assert_refused(name, cause)
    for ending in ["nii", "nrrd", "mha", "mgz", "mnc", "vtk", "png", "tif", "jpg", "bmp"]:
        assert_refused(shutil.copy("a.xyz", f"a.{ending}"), "not an image in the")
    with pytest.raises(FileError, match="empty"):
        read_image("")


def test_a_library_is_imported_only_for_a_file_that_needs_it():
    code = "import sys, voxkiln.io as io; io.read_image('a.nrrd'); print(*sys.modules)"
    save_nrrd()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    modules = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert not {"SimpleITK", "nibabel", "pydicom", "PIL", "h5py", "scipy"} & set(modules.split())


def test_a_missing_library_is_named(monkeypatch):
    name = save_nrrd()
    monkeypatch.setitem(sys.modules, "nrrd", None)
    assert_refused(name, r"needs nrrd.*voxkiln\[files\]")


# Displacement fields

VECTORS = np.random.default_rng(0).normal(size=(4, 5, 6, 3)).astype(np.float32)


def assert_field_is(name, vectors, matrix):
    grid, found, files = read_vector_image(name)
    np.testing.assert_allclose(found, vectors, atol=1e-6, strict=True)
    np.testing.assert_allclose(grid.matrix, matrix, atol=1e-5)
    assert grid.shape == vectors.shape[:-1] and set(files) == set(Path().iterdir())


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "mhd"])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_field_that_itk_wrote(ending, dimensions):
    vectors = VECTORS if dimensions == 3 else VECTORS[:, :, 0, :2]
    field = sitk.GetImageFromArray(np.moveaxis(vectors, -1, 0).T, isVector=True)
    field.SetDirection([0, 1, -1, 0] if dimensions == 2 else [0, 1, 0, 0, 0, 1, 1, 0, 0])
    field.SetOrigin([3, 4, 5][:dimensions])
    sitk.WriteImage(field, f"a.{ending}", True)
    assert_field_is(f"a.{ending}", vectors, matrix_of(field))
    assert_refused(f"a.{ending}", "vector image")


def test_a_niftis_displacement_vectors_are_in_ras_as_in_itk():
    name = save_nifti(voxels=VECTORS[:, :, :, None], qform=OBLIQUE, intent_code=1006)
    assert_field_is(name, VECTORS * np.float32([-1, -1, 1]), OBLIQUE)
    assert_field_is(name, sitk.GetArrayFromImage(sitk.ReadImage(name)).swapaxes(0, 2), OBLIQUE)


def test_a_nrrds_vectors_are_in_its_measurement_frame():
    # The first component is measured toward the front, the second up, the third to the right.
    frame = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    save_nrrd(VECTORS, RAS @ OBLIQUE, axis=3, kind="vector", space="RAS", measurement_frame=frame)
    assert_field_is("a.nrrd", VECTORS[..., [2, 0, 1]] * np.float32([-1, -1, 1]), OBLIQUE)


def test_other_programs_fields_are_not_taken_for_itks():
    five_axes = {"voxels": VECTORS[:, :, :, None], "intent_code": 1007}
    for cause, options in [
        ("FNIRT.*not supported", {"voxels": VECTORS}),
        ("SPM.*not supported", five_axes | {"intent_name": b"Mapping"}),
        ("NiftyReg.*not supported", five_axes | {"intent_name": b"NREG_TRANS"}),
        ("not a field", {}),
        ("2 components, in 3D", five_axes | {"voxels": VECTORS[:, :, :, None, :2]}),
    ]:
        assert_refused(save_nifti(**options), cause, read_vector_image)
