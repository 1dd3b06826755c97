"""The command on image files, with SimpleITK as the judge."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import cases
import scans
from bench_registration import saved_motion

SEGMENT = ("--seed", "20,14,12", "--window", "-150,-50")


def voxels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def ball():
    """On an oblique grid, with CT's negative values."""
    inside = (
        np.linalg.norm(np.moveaxis(np.indices((24, 30, 36)), 0, -1) - (12, 14, 20), axis=-1) < 9
    )
    matrix = cases.rigid_motion(3, 25, 60, 0) @ cases.centred(inside.shape, [2, 0.9, 0.9])
    return scans.Scan(np.where(inside, -100, -1000).astype(np.int16), matrix)


def write_dicom(scan, folder, series="1.2.3", skipped=None):
    volume, writer = scan.simpleitk(), sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    Path(folder).mkdir(exist_ok=True)
    for k in set(range(volume.GetDepth())) - {skipped}:
        piece = volume[:, :, k]
        tags = {
            "0008|0060": ["CT"],
            "0020|000e": [series],
            "0020|0032": [f"{x:.6f}" for x in volume.TransformIndexToPhysicalPoint((0, 0, k))],
            "0020|0037": [
                f"{x:.8f}" for x in np.reshape(volume.GetDirection(), (3, 3)).T.ravel()[:6]
            ],
        }
        for tag, values in tags.items():
            piece.SetMetaData(tag, "\\".join(values))
        writer.SetFileName(f"{folder}/{series}.{7 * k % 25}.dcm")
        writer.Execute(piece)


def test_devices(command):
    report = command("devices")
    assert report["devices"][0]["name"] == report["device"]
    ball().save("in.nii")
    command.fails(
        "no device matches", "segment", "in.nii", *SEGMENT, "-o", "out.nii", "--device", "abacus"
    )


@pytest.mark.parametrize(
    ("shape", "transform", "ending"),
    [
        ((256, 256), "rigid", "tfm"),
        ((256, 256), "deformable", "tfm"),
        ((64, 96, 96), "affine", "h5"),
        ((64, 96, 96), "deformable", "h5"),
    ],
)
def test_simpleitk_applies_a_saved_transform_as_we_do(command, shape, transform, ending):
    pair = (cases.warped_pair if transform == "deformable" else cases.rigid_pair)(shape)
    tilt = cases.rigid_motion(len(shape), 30, 200, 0)
    fixed, moving = (
        scans.Scan(scan.voxels, tilt @ scan.matrix) for scan in (pair.fixed, pair.moving)
    )
    saved, back = f"found.{ending}", f"back.{ending}"
    outputs = [
        "-o",
        saved,
        "--resampled",
        "ours.nrrd",
        "--inverse",
        back,
        "--jacobian",
        "volume.nrrd",
    ]
    report = command(
        "register",
        fixed.save("fixed.nrrd"),
        moving.save("moving.mha"),
        "--transform",
        transform,
        *outputs,
    )
    assert report["iterations"] > 0 and isinstance(report["converged"], bool)
    assert voxels("volume.nrrd").min() >= 0.999 * report["least_jacobian"] > 0

    points = scans.mapped(tilt, pair.points)
    there = saved_motion(saved)(points)
    assert np.linalg.norm(there - scans.mapped(tilt, pair.truth), axis=1).mean() < 0.5
    assert np.linalg.norm(saved_motion(back)(there) - points, axis=1).mean() < 0.05
    assert np.allclose(
        command("map", saved, "--point", ",".join(map(str, points[0])))["points"],
        there[:1],
        atol=1e-3,
    )

    theirs = sitk.Resample(moving.simpleitk(), fixed.simpleitk(), sitk.ReadTransform(saved))
    command("apply", saved, "moving.mha", "--reference", "fixed.nrrd", "-o", "applied.nrrd")
    for name in "ours.nrrd", "applied.nrrd":
        # The difference also requires that the two have one geometry.
        assert np.mean(np.abs(sitk.GetArrayFromImage(sitk.ReadImage(name) - theirs)) > 0.02) < 1e-4


def test_masks_and_an_initial_transform(command):
    pair = cases.rigid_pair((256, 256))
    files = (
        pair.fixed.save("fixed.nii"),
        scans.Scan(pair.moving.voxels, np.diag([-1, -1, 1]) @ pair.moving.matrix).save(
            "moving.nii"
        ),
    )
    sitk.WriteTransform(sitk.Euler2DTransform((0, 0), np.pi), "start.mat")
    pair.fixed.like(np.uint8(pair.fixed.voxels > 20)).save("mask.nii")
    command(
        "register",
        *files,
        "--initial",
        "start.mat",
        "--no-search",
        "--fixed-mask",
        "mask.nii",
        "--metric",
        "ssd",
        "-o",
        "t.tfm",
    )
    assert pair.error(lambda points: -saved_motion("t.tfm")(points)) < 0.1
    pair.fixed.like(0 * pair.fixed.voxels).save("mask.nii")
    command.fails("mask is empty", "register", *files, "--moving-mask", "mask.nii", "-o", "t.tfm")


@pytest.mark.scans
def test_pictures_of_different_contrast(command):
    names = "BrainT1SliceBorder20", "BrainProtonDensitySliceShifted13x17y"
    command(
        "register",
        *(scans.DATA / f"registration/slices/{name}.png" for name in names),
        "-o",
        "t.tfm",
        "--resampled",
        "r.png",
    )
    assert np.allclose(saved_motion("t.tfm")(np.array([[110.0, 128.0]])), [123, 145], atol=0.5)
    assert voxels("r.png").dtype == np.uint8


def save_big_endian(scan, name):
    scan.save("little.mha")
    header = (
        Path("little.mha")
        .read_bytes()[: -scan.voxels.nbytes]
        .replace(b"MSB = False", b"MSB = True")
    )
    Path(name).write_bytes(header + scan.voxels.astype(">i2").tobytes())


def save_scaled(scan, name):
    scan.like(((scan.voxels + 1000) // 4).astype(np.uint8)).save(name)
    with open(name, "r+b") as file:
        file.seek(112)
        file.write(np.array([4, -1000], "<f4").tobytes())


SAVERS = {
    **dict.fromkeys(["a.nii", "a.nii.gz", "a.hdr", "a.mhd", "sp ace é.nrrd"], scans.Scan.save),
    "packed.mha": lambda scan, name: sitk.WriteImage(scan.simpleitk(), name, True),
    "packed.nrrd": lambda scan, name: sitk.WriteImage(scan.simpleitk(), name, True),
    "long.nii": lambda scan, name: scan.like(scan.voxels.astype(np.int64)).save(name),
    "double.mha": lambda scan, name: scan.like(scan.voxels.astype(np.float64)).save(name),
    "4d.nrrd": lambda scan, name: sitk.WriteImage(sitk.JoinSeries([scan.simpleitk()]), name),
    "big.mha": save_big_endian,
    "scaled.nii": save_scaled,
    "dicom": write_dicom,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_way_to_save_a_volume_gives_one_mask(command, name):
    scan = ball()
    SAVERS[name](scan, name)
    report = command("segment", name, *SEGMENT, "-o", "mask é.nii.gz")
    mask = scans.load(Path("mask é.nii.gz").absolute())
    assert np.array_equal(mask.voxels, scan.voxels == -100) and np.allclose(
        mask.matrix, scan.matrix, atol=1e-3
    )
    assert report["converged"] and report["volume"] == pytest.approx(
        2 * 0.81 * mask.voxels.sum(), rel=1e-4
    )


def test_segmentation_controls(command):
    scan = ball()
    half = np.indices(scan.voxels.shape)[2] < 22
    scan.like(np.uint8(half)).save("half.nii")
    report = command(
        "segment",
        scan.save("in.nii"),
        *SEGMENT,
        "--seed",
        "1,1,1",
        "--method",
        "level-set",
        "--region",
        "half.nii",
        "-o",
        "mask.mhd",
        "--field",
        "field.nii",
    )
    assert report["failed_seeds"] == [1] and sum(report["active_counts"]) == report["updates"]
    assert np.array_equal(voxels("mask.mhd"), half & (scan.voxels == -100))
    assert np.array_equal(voxels("field.nii") > 0, voxels("mask.mhd"))
    assert command("segment", "in.nii", "--seed-mask", "mask.mhd", "-o", "all.nii")[
        "voxels"
    ] == np.sum(scan.voxels == -100)


@pytest.mark.parametrize(
    "name", ["a.nii", "a.nii.gz", "a.mha", "packed.mha", "a.nrrd", "packed.nrrd", "a.vtk"]
)
def test_a_truncated_file_is_refused(command, name):
    sitk.WriteImage(cases.noisy(ball(), 1, 0).simpleitk(), name, name.startswith("packed"))
    os.truncate(name, os.path.getsize(name) * 3 // 4)
    command.fails(f"{name}: ", "segment", name, *SEGMENT, "-o", "out.nii")


def test_other_failures_name_their_cause_and_harm_nothing(command):
    scan = ball()
    scan.save("in.nii")
    Path("out.nii").write_text("an earlier result")
    sitk.WriteImage(sitk.JoinSeries([scan.simpleitk()] * 2), "frames.nii")
    sitk.WriteImage(
        sitk.GetImageFromArray(np.arange(48, dtype=np.uint8).reshape(4, 4, 3), isVector=True),
        "colour.png",
    )
    write_dicom(scan, "gap", skipped=9)
    write_dicom(scan, "cut")
    os.truncate("cut/1.2.3.7.dcm", os.path.getsize("cut/1.2.3.7.dcm") - 500)
    for series in "1.2.3", "1.2.4":
        write_dicom(scan, "two", series)
    for name, cause in [
        ("none.nii", "no such file"),
        ("frames.nii", "2 frames"),
        ("colour.png", "colour"),
        ("cut", "truncated"),
        ("gap", "not evenly spaced"),
        ("two", "2 DICOM series"),
        ("out.nii", "not an image"),
    ]:
        command.fails(cause, "segment", name, *SEGMENT, "-o", "out.nii")
    for output, cause in [
        ("no/out.nii", "cannot be written"),
        ("out.xyz", "ending"),
        ("out.png", "one slice"),
    ]:
        command.fails(cause, "segment", "in.nii", *SEGMENT, "-o", output)
    for seed, cause in [
        ("36,0,0", "outside the image"),
        ("1,2", "I,J,K"),
        ("1,2.5,3", "form"),
        ("1,1,1", "no seed could grow"),
    ]:
        command.fails(cause, "segment", "in.nii", "--seed", seed, *SEGMENT[2:], "-o", "out.nii")
    command.fails("not in", "register", "in.nii", "in.nii", "-o", "t.h5", "--metric", "best")
    command.fails("try .h5", "register", "in.nii", "in.nii", "-o", "t.nii")


def test_an_interrupt_leaves_nothing(command):
    sitk.WriteImage(sitk.Image([8000, 8000], sitk.sitkUInt8), "wide.mha", True)
    before = command.files()
    words = [
        "segment",
        "wide.mha",
        "--seed",
        "0,0",
        "--window",
        "0,0",
        "--method",
        "level-set",
        "-o",
        "out.nii",
    ]
    with subprocess.Popen([command.program, *words], stderr=subprocess.PIPE, text=True) as process:
        while not list(Path().glob(".voxkiln-*")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert "interrupted" in process.stderr.read()
    assert process.returncode == 1 and command.files() == before
