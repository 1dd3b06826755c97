"""What `apply` does with label maps, series of volumes, and inputs that need a choice."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from sample_files import SEGMENT, ball, voxels, write_dicom

APPLY = ("apply", "t.tfm", "in.nii", "--reference", "in.nii", "-o", "out.nii")


def save(values, name="in.nii"):
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4), dtype=values.dtype), name)


def result():
    return np.asarray(nibabel.load("out.nii").dataobj)


@pytest.fixture(autouse=True)
def shift(command):
    """By 1.3 voxels along z."""
    sitk.WriteTransform(sitk.TranslationTransform(3, (0, 0, 1.3)), "t.tfm")


@pytest.mark.parametrize(
    ("dtype", "first"),
    [
        (np.uint8, 1),
        (np.int16, -300),
        (np.uint32, 2**32 - 999),
        (np.int64, 2**24),
        (np.int64, -(2**62)),
        (np.uint64, 2**64 - 999),
        (np.float32, 1),
        (np.float64, 2**24),
        (np.float64, 2**45),
    ],
)
def test_labels_are_not_blended_and_keep_their_values(command, dtype, first):
    patches = np.random.default_rng(0).integers(200, size=(5, 5, 5)).astype(dtype) + dtype(first)
    labels = np.kron(patches, np.ones((4, 4, 4), dtype))
    save(labels)
    command(*APPLY)
    assert result().tolist() == np.pad(labels[..., 1:], [(0, 0), (0, 0), (0, 1)]).tolist()


def test_labels_take_any_value_outside_and_are_blended_on_request(command):
    save(np.kron(np.uint8([[[1, 11]]]), np.ones((4, 4, 4), np.uint8)))
    for outside in -1, np.nan:
        command(*APPLY, "--outside", outside)
        assert np.array_equal(result()[0, 0], [1, 1, 1, 11, 11, 11, 11, outside], equal_nan=True)
    command(*APPLY, "--interpolation", "linear")
    assert result()[0, 0, 2] == pytest.approx(4)


def test_a_registration_does_not_blend_labels_either(command):
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96)), 4)
    image = sitk.GetImageFromArray(np.uint8(np.digitize(smooth, [-0.04, 0, 0.04]) * 50))
    sitk.WriteImage(image, "a.nrrd")
    sitk.WriteImage(sitk.Resample(image, sitk.Euler2DTransform((48, 48), 0.1), 1), "b.nrrd")
    command("register", "a.nrrd", "b.nrrd", "-o", "found.h5", "--resampled", "r.nrrd")
    assert np.unique(voxels("r.nrrd")).tolist() == [0, 50, 100, 150]


def test_each_volume_of_a_series_is_resampled(command):
    series = np.random.default_rng(0).integers(4000, size=(9, 8, 7, 3)).astype(np.int16)
    image = nibabel.Nifti1Image(series, np.eye(4))
    image.header.set_xyzt_units("mm", "msec")
    image.header.set_zooms((1, 1, 1, 2500))
    nibabel.save(image, "in.nii")
    command(*APPLY)
    truth = 0.7 * series[:, :, 1:-1] + 0.3 * series[:, :, 2:]
    assert np.allclose(result()[:, :, :-2], truth, atol=0.01)
    assert sitk.ReadImage("out.nii").GetSpacing()[3] == pytest.approx(2.5)
    command(*APPLY, "--volume", 2)
    assert np.allclose(result()[:, :, :-2], truth[..., 2], atol=0.01)


def test_a_choice_goes_to_the_inputs_that_need_it_or_to_the_one_that_it_names(command):
    scan = ball()
    half = np.indices(scan.voxels.shape)[2] < 22
    for name, wanted in ("two.nrrd", scan.voxels), ("regions.nrrd", np.int16(half)):
        pair = [0 * wanted, wanted][:: 1 if name == "two.nrrd" else -1]
        sitk.WriteImage(sitk.JoinSeries([scan.like(each).simpleitk() for each in pair]), name)
    scan.like(np.uint8(half)).save("half.nrrd")
    words = ["segment", "two.nrrd", *SEGMENT, "-o", "mask.nrrd", "--region"]
    command.fails("--volume (0 to 1)", *words, "half.nrrd")
    for choices in ["half.nrrd", "--volume=1"], ["regions.nrrd", "--volume=1", "--volume=region=0"]:
        command(*words, *choices)
        assert np.array_equal(voxels("mask.nrrd"), half & (scan.voxels == -100))
    command.fails("barrier is not given", *words, "half.nrrd", "--volume=1", "--volume=barrier=0")
    command.fails("not one of image", *words, "half.nrrd", "--volume=fixed=1")
    command.fails("no input has several", "segment", "half.nrrd", *words[2:-1], "--volume=1")


def test_two_series_of_one_folder(command):
    scan = ball()
    write_dicom(scan, "study", "1.2.3", tags={"0020|0011": 3})
    write_dicom(scan.like(scan.voxels + 7), "study", "1.2.4", tags={"0020|0011": 4})
    words = ["apply", "t.tfm", "study", "--reference", "study", "-o", "out.nrrd"]
    command.fails("--series", *words)
    command(*words, "--series", "reference=3", "--series", "moving=4")
    assert voxels("out.nrrd")[12, 14, 20] == -93


def test_a_geometry_that_is_named_holds_though_the_file_raised_no_question(command):
    image, qform = nibabel.Nifti1Image(np.ones((4, 4, 4), np.uint8), None), np.diag([-2, 2, 2, 1])
    image.set_sform(np.eye(4), "scanner")
    image.set_qform(qform, "scanner")
    nibabel.save(image, "in.nii")
    command(*APPLY, "--geometry", "qform")
    assert np.allclose(nibabel.load("out.nii").affine, qform)


def test_a_barrier_that_lies_wholly_outside_the_image_is_refused(command):
    values = np.arange(64, dtype=np.uint8).reshape(8, 8, 1)
    raised = np.eye(4) + np.outer([0, 0, 40, 0], [0, 0, 0, 1])
    nibabel.save(nibabel.Nifti1Image(values, raised), "slice.nii")
    save(values, "wall.nii")
    words = ["segment", "slice.nii", "--seed", "0,0", "--window", "0,99", "-o", "mask.nii"]
    command.fails("wall.nii: it lies wholly outside", *words, "--barrier", "wall.nii")
