"""Python uses all that it is given, or refuses it."""

from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

import cases
import voxkiln
from sample_files import ball
from voxkiln.io import HostImage, read_image

CUBE = np.pad(np.full((20, 20, 20), 100, np.int16), 5)
CLICK = [(10, 10, 10)], (50, 150)


def through_itk(path):
    """Cut, so that its region does not start at zero."""
    itk, image = pytest.importorskip("itk"), sitk.ReadImage(path)
    made = itk.image_from_array(sitk.GetArrayFromImage(image))
    made.SetRegions(itk.ImageRegion[3]((2, 3, 4), image.GetSize()))
    made.SetSpacing(image.GetSpacing())
    made.SetOrigin(image.TransformIndexToPhysicalPoint((-2, -3, -4)))
    made.SetDirection(itk.matrix_from_array(np.reshape(image.GetDirection(), (3, 3))))
    return made


@pytest.mark.filterwarnings("ignore:builtin type")
@pytest.mark.parametrize("read", [nibabel.load, through_itk, read_image])
def test_each_librarys_image_lies_where_simpleitks_does(tmp_path, read):
    path = ball().save(tmp_path / "a.nii")
    theirs, ours = sitk.ReadImage(path), voxkiln.Image(read(path))
    assert np.allclose(ours.grid.matrix, voxkiln.Image(theirs).grid.matrix, atol=1e-4)
    moved = voxkiln.Transform(np.eye(4)).resample(theirs, ours.grid)
    assert np.array_equal(moved.numpy(), ball().voxels.T)
    assert np.allclose(moved.nibabel().affine, nibabel.load(path).affine, atol=1e-4)


def test_nibabels_units_and_volumes():
    image = nibabel.Nifti1Image(CUBE[..., None], np.diag([500, 500, 3000, 1]))
    image.header.set_xyzt_units("micron")
    assert voxkiln.segment(image, *CLICK).report.volume == pytest.approx(6000)
    with pytest.raises(voxkiln.ArgumentError, match="2 volumes"):
        voxkiln.Image(nibabel.Nifti1Image(np.stack([CUBE] * 2, -1), np.eye(4)))


def test_an_unknown_image_with_a_geometry_is_refused():
    class Placed(SimpleNamespace):
        def __array__(self, dtype=None, copy=None):
            return CUBE

    with pytest.raises(voxkiln.ArgumentError, match="geometry of a Placed"):
        voxkiln.Image(Placed(spacing=(1, 1, 3)))
    assert voxkiln.Image(Placed(spacing=(1, 1, 3)), np.eye(4)).grid.shape == CUBE.shape


def test_masked_voxels_do_not_count():
    wall = np.indices(CUBE.shape)[0] == 15
    assert voxkiln.segment(np.ma.masked_array(CUBE, wall), *CLICK).report.voxels == 4000
    region = np.ma.masked_array(np.ones(CUBE.shape, bool), wall)
    assert voxkiln.segment(CUBE, *CLICK, region=region).report.voxels == 4000
    hidden = np.ma.masked_array(np.ones((4, 3)), np.eye(4, 3))
    for take in voxkiln.Buffer, voxkiln.Transform(np.eye(4)), lambda k: voxkiln.Nufft(k, (8, 8, 8)):
        with pytest.raises(voxkiln.ArgumentError, match="masked"):
            take(hidden)


def test_a_bare_array_beside_a_simpleitk_image_is_read_by_its_shape_or_refused():
    values = CUBE[:28]
    wall = np.indices(values.shape)[0] == 15
    for barrier in wall, wall.T:
        found = voxkiln.segment(sitk.GetImageFromArray(values), *CLICK, barrier=barrier)
        assert [span.stop for span in found.report.bounds] == [25, 25, 15]
    image = sitk.GetImageFromArray(CUBE)
    for call in (
        lambda: voxkiln.segment(image, *CLICK, barrier=CUBE),
        lambda: voxkiln.register(image, CUBE),
        lambda: voxkiln.register(CUBE, image),
        lambda: voxkiln.Transform(np.eye(4)).resample(CUBE, voxkiln.Image(image).grid),
    ):
        with pytest.raises(voxkiln.ArgumentError, match="SimpleITK"):
            call()


@pytest.mark.parametrize(
    ("options", "has_field"),
    [
        ({}, False),
        ({"preset": "inter-subject"}, True),
        ({"method": "gradient-flow"}, True),
        ({"preset": "inter-subject", "transform": "affine"}, False),
    ],
)
def test_a_preset_or_a_method_implies_a_field_as_in_the_command(command, options, has_field):
    pair = cases.warped_pair((128, 128))
    files = pair.fixed.save("a.nrrd"), pair.moving.save("b.nrrd")
    command("register", *files, "-o", "t.h5", *(f"--{key}={options[key]}" for key in options))
    found = voxkiln.register(*map(sitk.ReadImage, files), **options).transform
    assert (found.field() is not None) == has_field
    saved = np.apply_along_axis(sitk.ReadTransform("t.h5").TransformPoint, 1, pair.points[::50])
    assert np.allclose(found(pair.points[::50]), saved, atol=1e-3)


def test_labels_survive_in_python_too():
    grid = voxkiln.Image(CUBE).grid
    shift = voxkiln.Transform(np.eye(4) + np.outer([0.3, 0.3, 0.3, 0], [0, 0, 0, 1]))
    for labels in CUBE, (CUBE > 0) * (2**24 + 1.0), (CUBE > 0) * np.int64(2**32 - 1):
        assert set(np.unique(shift.resample(labels, grid).numpy())) == set(np.unique(labels))
    large = (CUBE > 0) * np.int64(2**40 + 1)
    with pytest.raises(voxkiln.ArgumentError, match="past 32 bits"):
        shift.resample(large, grid)
    moved = voxkiln.io.resample(HostImage(large, np.eye(4)), shift, grid)
    assert np.unique(moved.voxels).tolist() == [0, 2**40 + 1]


def test_the_file_layer_honours_masked_arrays(tmp_path):
    wall = np.indices(CUBE.shape)[0] == 15
    image = HostImage(np.ma.masked_array(CUBE, wall), np.eye(4))
    for name in "a.nii", "a.mha":
        voxkiln.io.write_image(tmp_path / name, image)
        assert np.array_equal(np.isnan(read_image(tmp_path / name).voxels), wall)
    moved = voxkiln.io.resample(image, voxkiln.Transform(np.eye(4)), image.grid)
    assert np.isnan(moved.voxels[wall]).all()
    hidden = voxkiln.io.Points(np.ma.masked_array(np.ones((4, 3)), np.eye(4, 3)))
    with pytest.raises(voxkiln.ArgumentError, match="masked"):
        voxkiln.io.write_points(tmp_path / "a.csv", hidden)


def test_a_nifti_file_with_no_orientation_lies_alike_from_each_library(tmp_path):
    image, path = nibabel.Nifti1Image(CUBE, None), tmp_path / "a.nii"
    image.header.set_zooms((2, 3, 4))
    nibabel.save(image, path)
    for read in nibabel.load, sitk.ReadImage, read_image:
        assert np.allclose(voxkiln.Image(read(path)).grid.matrix, np.diag([2, 3, 4, 1]))
