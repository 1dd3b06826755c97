"""The command on images, with SimpleITK as the judge."""

import numpy as np
import pytest
import SimpleITK as sitk

import cases
import scans
from bench_registration import saved_motion
from sample_files import SEGMENT, ball, voxels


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


def test_wrong_words_name_their_cause(command):
    ball().save("in.nii")
    for seed, cause in [
        ("36,0,0", "outside the image"),
        ("1,2", "I,J,K"),
        ("1,2.5,3", "form"),
        ("1,1,1", "no seed could grow"),
    ]:
        command.fails(cause, "segment", "in.nii", "--seed", seed, *SEGMENT[2:], "-o", "out.nii")
    command.fails("not in", "register", "in.nii", "in.nii", "-o", "t.h5", "--metric", "best")
