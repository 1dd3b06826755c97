"""Points, resampling, Jacobians and inverses, against SimpleITK and known functions."""

import numpy as np
import pytest
import SimpleITK as sitk

import cases
import scans
import voxkiln
from table import image

both_dimensions = pytest.mark.parametrize("dimensions", [2, 3])


def setting(dimensions):
    """A grid, a head on an oblique one, and one transform as ours and as ITK's."""
    head = cases.colin27(dimensions).voxels[(slice(None, None, 4),) * dimensions]
    moving = scans.Scan(
        head, cases.rigid_motion(dimensions, 20, 5, 0) @ cases.centred(head.shape, [4] * dimensions)
    )
    shape, nodes = (45, 50, 39)[:dimensions], (15, 16, 17)[:dimensions]
    fixed = scans.Scan(np.zeros(shape), cases.centred(shape, [4.1, 3.7, 4.3][:dimensions]))
    placed = scans.Scan(
        np.zeros(nodes),
        cases.rigid_motion(dimensions, 30, 5, 1) @ cases.centred(nodes, [13] * dimensions),
    )
    points = placed.world(np.moveaxis(np.indices(nodes), 0, -1))
    vectors = cases.smooth_warp(dimensions, 6, 0)(points) - points
    matrix = cases.rigid_motion(dimensions, 10, 10, 2) @ np.diag([1.1, 0.9, 1, 1][: dimensions + 1])

    field = sitk.GetImageFromArray(vectors, isVector=True)
    field.CopyInformation(placed.simpleitk())
    affine = sitk.AffineTransform(matrix[:-1, :-1].ravel(), matrix[:-1, -1])
    theirs = sitk.CompositeTransform([affine, sitk.DisplacementFieldTransform(field)])
    return (
        fixed,
        moving,
        voxkiln.Transform(matrix, (voxkiln.Grid(nodes, placed.matrix), vectors)),
        theirs,
    )


@both_dimensions
def test_points_and_voxels_go_where_simpleitk_sends_them(dimensions):
    fixed, moving, ours, theirs = setting(dimensions)
    points = np.random.default_rng(0).uniform(-130, 130, (500, dimensions))
    assert np.allclose(ours(points), [theirs.TransformPoint(p) for p in points.tolist()], atol=1e-3)
    for interpolation, kind in ("linear", sitk.sitkLinear), ("nearest", sitk.sitkNearestNeighbor):
        truth = sitk.Resample(
            moving.simpleitk(), fixed.simpleitk(), theirs, kind, 7, sitk.sitkFloat32
        )
        found = ours.resample(image(moving), image(fixed).grid, interpolation, outside=7).numpy()
        assert found.dtype == (np.float32 if interpolation == "linear" else np.uint8)
        # A point may fall on the other side of a voxel's face by rounding.
        assert np.mean(np.abs(found - sitk.GetArrayFromImage(truth)) > 0.01) < 2e-4


@both_dimensions
def test_simpleitk_maps_points_through_our_transform_as_through_its_own(dimensions):
    _, _, ours, theirs = setting(dimensions)
    linear = voxkiln.Transform(ours.matrix).simpleitk(), theirs.GetNthTransform(0)
    points = np.random.default_rng(0).uniform(-130, 130, (500, dimensions)).tolist()
    for pair in (ours.simpleitk(), theirs), linear:
        assert np.allclose(*([one.TransformPoint(p) for p in points] for one in pair), atol=1e-4)


def test_cubic_interpolation_keeps_a_parabola():
    y, x = np.indices((20, 20))
    source = voxkiln.Image(x * x + 3.0 * x * y)
    found = (
        voxkiln.Transform([[1, 0, 0.3], [0, 1, 0.6], [0, 0, 1]])
        .resample(source, source.grid, "cubic")
        .numpy()
    )
    assert np.allclose(
        found[2:-3, 2:-3], ((x + 0.6) ** 2 + 3 * (x + 0.6) * (y + 0.3))[2:-3, 2:-3], atol=1e-2
    )


def test_label_interpolation_takes_the_majority_and_invents_nothing():
    labels = voxkiln.Image(np.array([[2**32 - 1, 2**32 - 2], [2**32 - 2, 2**32 - 2]], np.uint32))
    shift = voxkiln.Transform([[1, 0, 0.4], [0, 1, 0.4], [0, 0, 1]])
    assert shift.resample(labels, labels.grid, "nearest").numpy()[0, 0] == 2**32 - 1
    assert shift.resample(labels, labels.grid, "label").numpy()[0, 0] == 2**32 - 2
    with pytest.raises(voxkiln.ArgumentError, match="cannot hold -1"):
        shift.resample(labels, labels.grid, "label", outside=-1)


@both_dimensions
def test_the_jacobian_is_that_of_the_mapped_points(dimensions):
    fixed, _, ours, theirs = setting(dimensions)
    indices = np.random.default_rng(0).integers(10, 30, (200, dimensions))
    steps = 1e-4 * np.eye(dimensions)
    truth = [
        np.linalg.det(
            [
                np.subtract(theirs.TransformPoint(p + s), theirs.TransformPoint(p - s)) / 2e-4
                for s in steps
            ]
        )
        for p in fixed.world(indices)
    ]
    assert np.allclose(ours.jacobian(image(fixed).grid).numpy()[tuple(indices.T)], truth, atol=1e-3)


@both_dimensions
def test_the_inverse_comes_back_and_knows_how_well(dimensions):
    _, moving, ours, _ = setting(dimensions)
    inverse, residual = ours.inverse(image(moving).grid)
    points = np.random.default_rng(0).uniform(-50, 50, (2000, dimensions))
    misses = np.linalg.norm(inverse(ours(points)) - points, axis=1)
    assert misses.mean() < 0.04 and residual.mean < misses.mean() and residual.max > 0
    again = voxkiln.Transform(inverse.matrix, inverse.field())
    assert np.allclose(again(points), inverse(points), atol=1e-4)


def test_a_nan_does_not_spread():
    source = voxkiln.Image(np.where(np.eye(6), np.nan, 1))
    found = voxkiln.Transform(np.eye(3)).resample(source, source.grid).numpy()
    assert np.array_equal(found, source.numpy(), equal_nan=True)
