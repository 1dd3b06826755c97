"""Each way to save the command's inputs gives one result, or a message that names the cause."""

import gzip
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

import cases
import scans
from cuts import assert_no_cut_is_misread
from sample_files import SEGMENT, ball, scan_in, write_dicom


def save_packed(scan, name):
    sitk.WriteImage(scan.simpleitk(), name, True)


def save_big_endian(scan, name):
    """MetaImage or NRRD."""
    scan.save(name)
    header = Path(name).read_bytes()[: -scan.voxels.nbytes]
    turned = header.replace(b"MSB = False", b"MSB = True").replace(b"n: little", b"n: big")
    assert turned != header
    Path(name).write_bytes(turned + scan.voxels.astype(">i2").tobytes())


def save_big_endian_nifti(scan, name):
    scan.save(name)
    layout = "i4, S28, i4, i2, S2, 8i2, 3f4, 4i2, 11f4, i2, S2, 4f4, 2i4, S104, 2i2, 18f4, S24"
    header = np.fromfile(name, layout, 1)
    turned = header.astype(header.dtype.newbyteorder(">"))
    Path(name).write_bytes(turned.tobytes() + scan.voxels.astype(">i2").tobytes())


def save_scaled(scan, name):
    scan.like(((scan.voxels + 1000) // 4).astype(np.uint8)).save(name)
    with open(name, "r+b") as file:
        file.seek(112)
        file.write(np.array([4, -1000], "<f4").tobytes())


def save_one_frame(scan, name):
    sitk.WriteImage(sitk.JoinSeries([scan.simpleitk()]), name)


def save_with_packed_voxels(scan, name):
    data = Path(scan.save(name)).with_suffix(".img")
    Path(f"{data}.gz").write_bytes(gzip.compress(data.read_bytes()))
    data.unlink()


def save_by_nibabel(scan, name, kind, units="mm", in_a_millimetre=1):
    matrix = np.diag([-1, -1, 1, 1 / in_a_millimetre]) * in_a_millimetre @ scan.matrix
    image = kind(scan.voxels.T, matrix[:, [2, 1, 0, 3]])
    if units != "mm":
        image.header.set_xyzt_units(units)
    image.to_filename(name)


def save_with_a_stale_qform(scan, name):
    save_by_nibabel(scan, name, nibabel.Nifti1Image)
    image = nibabel.load(name, mmap=False)
    image.header.set_qform(np.eye(4), "scanner")
    image.to_filename(name)


def save_scaled_dicom(scan, name):
    tags = {"0028|1052": -1000, "0028|1053": 4, "0028|0100": 16, "0028|0101": 16}
    tags |= {"0028|0102": 15, "0028|0103": 0}
    write_dicom(scan.like(scan.voxels.astype(np.float64)), name, tags=tags)
    assert np.uint16([0, 225]).tobytes() in Path(f"{name}/1.2.3.9.dcm").read_bytes()


def save_dicom_among_other_files(scan, name):
    write_dicom(scan, name)
    Path(name, "notes.txt").write_text("not a slice")
    # The same slice as an RT structure set, which has no pixels.
    piece = Path(name, "1.2.3.0.dcm").read_bytes()
    piece = piece[: piece.index(b"\x28\x00\x02\x00")]
    image, contours = b"1.2.840.10008.5.1.4.1.1.2\0", b"1.2.840.10008.5.1.4.1.1.481.3\0"
    sized = [
        len(uid).to_bytes(size, "little") + uid for size in (2, 4) for uid in (image, contours)
    ]
    Path(name, "contours.dcm").write_bytes(piece.replace(*sized[:2]).replace(*sized[2:]))


SAVERS = {
    **dict.fromkeys(["a.nii", "a.nii.gz", "a.hdr", "a.nrrd", "a.nhdr", "a.mha"], scans.Scan.save),
    **dict.fromkeys(["a.mhd", "sp ace é.nrrd", "sp ace é.mhd", "sp ace é.nii.gz"], scans.Scan.save),
    **dict.fromkeys(["packed.mha", "packed.mhd", "packed.nrrd", "packed.nhdr"], save_packed),
    **dict.fromkeys(["4d.nrrd", "4d.nii", "4d.mha"], save_one_frame),
    **dict.fromkeys(["big.mha", "big.nrrd"], save_big_endian),
    "big.nii": save_big_endian_nifti,
    "packed.hdr": save_with_packed_voxels,
    "long.nii": lambda scan, name: scan.like(scan.voxels.astype(np.int64)).save(name),
    "double.mha": lambda scan, name: scan.like(scan.voxels.astype(np.float64)).save(name),
    "scaled.nii": save_scaled,
    "MICRONS.NII": lambda *where: save_by_nibabel(*where, nibabel.Nifti2Image, "micron", 1e3),
    "a.mgz": lambda *where: save_by_nibabel(*where, nibabel.MGHImage),
    "dicom é": write_dicom,
    "scaled dicom": save_scaled_dicom,
    "mixed dicom": save_dicom_among_other_files,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_way_to_save_a_volume_gives_one_mask(command, name):
    scan = ball()
    SAVERS[name](scan, name)
    report = command("segment", name, *SEGMENT, "-o", "mask é.nii.gz")
    mask = scan_in("mask é.nii.gz")
    assert np.array_equal(mask.voxels, scan.voxels == -100) and np.allclose(
        mask.matrix, scan.matrix, atol=1e-3
    )
    assert report["converged"] and report["volume"] == pytest.approx(
        2 * 0.81 * mask.voxels.sum(), rel=1e-4
    )


def test_images_that_cannot_be_used_name_the_cause(command):
    scan = ball()
    Path("text.nii").write_text("an earlier result")
    sitk.WriteImage(sitk.JoinSeries([scan.simpleitk()] * 2), "frames.nii")
    save_with_a_stale_qform(scan, "forms.nii")
    sitk.WriteImage(sitk.Compose([scan.simpleitk()] * 3), "vectors.nrrd")
    write_dicom(scan, "gap", skipped=9)
    for series in "1.2.3", "1.2.4":
        write_dicom(scan, "two", series)
    Path("empty").mkdir()
    flipped = bytearray(gzip.compress(Path(scan.save("flipped.nii")).read_bytes(), 0))
    flipped[2000] ^= 64
    Path("flipped.nii").unlink()
    Path("flipped.nii.gz").write_bytes(flipped)
    for name, cause in [
        ("none.nii", "no such file"),
        ("text.nii", "not an image"),
        ("frames.nii", "2 volumes; choose with --volume"),
        ("forms.nii", "disagree; choose with --geometry"),
        ("vectors.nrrd", "vector"),
        ("flipped.nii.gz", "damaged"),
        ("gap", "not evenly spaced"),
        ("two", "2 DICOM series"),
        ("empty", "0 DICOM series"),
    ]:
        command.fails(cause, "segment", name, *SEGMENT, "-o", "text.nii")


def test_the_options_settle_an_ambiguous_image(command):
    scan = ball()
    save_with_a_stale_qform(scan, "forms.nii")
    sitk.WriteImage(sitk.JoinSeries([scan.simpleitk() * 0, scan.simpleitk()]), "frames.nii")
    for words in ("forms.nii", "--geometry", "sform"), ("frames.nii", "--volume", 1):
        command("segment", *words, *SEGMENT, "-o", "mask.nrrd")
        mask = scan_in("mask.nrrd")
        assert np.array_equal(mask.voxels, scan.voxels == -100)
        assert np.allclose(mask.matrix, scan.matrix, atol=1e-3)


def test_a_wall_of_nan_in_a_nifti_stops_the_fill(command):
    values = np.full((9, 8, 7), 10, np.float32)
    values[5] = np.nan
    nibabel.Nifti1Image(values, np.eye(4)).to_filename("a.nii.gz")
    report = command("segment", "a.nii.gz", "--seed", "2,3,3", "--window", "-50,50", "-o", "m.nii")
    assert report["voxels"] == 5 * 8 * 7


def assert_no_cut_image_is_misread(command, name, files):
    sitk.WriteTransform(sitk.AffineTransform(3), "same.tfm")
    words = ["apply", "same.tfm", name, "--reference", name, "-o", "out.nrrd"]
    assert_no_cut_is_misread(command, files, words, lambda _: Path("out.nrrd").read_bytes())


def speckles(*shape):
    values = np.random.default_rng(0).integers(100, 256, shape, np.uint8)
    return scans.Scan(values, cases.centred(shape, [1] * len(shape)))


ENDINGS = """nii nii.gz hdr mha packed.mha mhd packed.mhd nrrd packed.nrrd nhdr packed.nhdr vtk gipl
gipl.gz mrc mnc tif packed.tif dcm 2d.tif 2d.png 2d.jpg 2d.bmp 2d.dcm 2d.packed.dcm"""


@pytest.mark.parametrize("ending", ENDINGS.split())
def test_a_truncated_image(command, ending):
    scan = speckles(30, 37) if "2d" in ending else speckles(6, 30, 37)
    sitk.WriteImage(scan.simpleitk(), f"in.{ending}", "packed" in ending)
    assert_no_cut_image_is_misread(command, f"in.{ending}", sorted(Path().iterdir()))


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("in.nrrd", "NRRD0004\ntype: short\ndimension: 3\nsizes: 5 4 3\nencoding: text\n\n"),
        (
            "in.mha",
            "NDims = 3\nDimSize = 5 4 3\nBinaryData = False\nElementType = MET_SHORT\n"
            "ElementDataFile = LOCAL\n",
        ),
        (
            "in.vtk",
            "# vtk DataFile Version 3.0\nx\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 5 4 3\n"
            "SPACING 1 1 1\nORIGIN 0 0 0\nPOINT_DATA 60\nSCALARS x short 1\nLOOKUP_TABLE default\n",
        ),
    ],
    ids=["nrrd", "mha", "vtk"],
)
def test_a_truncated_image_with_voxels_as_text(command, name, header):
    np.savetxt(name, speckles(12, 5).voxels, "%d", header=header[:-1], comments="")
    assert_no_cut_image_is_misread(command, name, [Path(name)])


def test_a_truncated_slice_at_the_end_or_in_the_middle_of_a_series(command):
    write_dicom(speckles(4, 30, 37), "in")
    files = [Path(f"in/1.2.3.{number}.dcm") for number in (0, 7)]
    assert_no_cut_image_is_misread(command, "in", files)
