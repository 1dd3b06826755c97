"""Displacement fields: large motion, the stiffness that the data choose, and shading."""

import numpy as np
import pytest

import cases
import scans
import voxkiln
from scans import Scan
from table import image

BOTH_WAYS = pytest.mark.parametrize("swapped", [False, True])


def register(pair, **options):
    return voxkiln.register(image(pair.fixed), image(pair.moving), **options)


def error(pair, **options):
    return pair.error(register(pair, **options).transform)


def oriented(pair, swapped):
    return cases.Pair(pair.moving, pair.fixed, pair.truth, pair.points) if swapped else pair


def texture(shape, deviation, seed):
    """Noise of unit variance, blurred by a Gaussian."""
    spectrum = np.fft.fftn(np.random.default_rng(seed).normal(size=shape))
    squares = sum(k**2 for k in np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij"))
    voxels = np.fft.ifftn(spectrum * np.exp(-2 * (np.pi * deviation) ** 2 * squares)).real
    return Scan(voxels / voxels.std(), cases.centred(shape, [1] * len(shape)))


def under(motion, scan, points):
    fixed = cases.sampled(scan, scan.voxels.shape, scan.matrix, motion)
    return cases.Pair(fixed, scan, points, motion(points))


def cropped_slices():
    pair = cases.warped_pair((256, 256))
    moving = pair.moving.like(pair.moving.voxels[:243, :251])
    return cases.Pair(pair.fixed, moving, pair.points, pair.truth)


@pytest.mark.parametrize("preset", ["same-subject", "inter-subject"])
def test_a_2d_field_stays_in_its_plane(preset):
    # The vectors are a view of the library's, which have three components.
    vectors = register(cropped_slices(), preset=preset).transform.field()[1].base
    assert vectors[..., :2].any() and not vectors[..., 2].any()


@BOTH_WAYS
def test_what_only_one_image_shows_does_not_spoil_the_linear_fit(swapped):
    """Like two stains: the fine structure is shared, and each has blotches of its own."""
    shape = (400, 400)
    shared, points = texture(shape, 2, 0), np.random.default_rng(0).uniform(-130, 130, (200, 2))
    shared.voxels[15:-15, 30:-30] += 6
    pair = under(cases.smooth_warp(2, 1.5, 1), shared, points)
    stains = [
        scan.like(scan.voxels + 0.6 * sum(texture(shape, d, seed + d).voxels for d in (1, 8, 16)))
        for seed, scan in [(100, pair.fixed), (200, pair.moving)]
    ]
    pair = oriented(cases.Pair(*stains, pair.points, pair.truth), swapped)
    assert error(pair, preset="inter-subject") <= 0.8 * error(pair, transform="affine")


@BOTH_WAYS
@pytest.mark.parametrize(("shape", "shift"), [((96, 96), (11, -6)), ((40, 56, 72), (9, -5, 3))])
def test_motion_past_the_reach_of_a_gradient(shape, shift, swapped):
    """The middle of a fine texture moves by several times the size of its grain."""

    def motion(points):
        radius = np.linalg.norm(points, axis=-1, keepdims=True) / max(shape)
        return points + np.array(shift) * np.exp(-((radius / 0.27) ** 4))

    points = np.random.default_rng(0).uniform(-6, 6, (200, len(shape)))
    pair = oriented(under(motion, texture(shape, 0.8, 0), points), swapped)
    result = register(pair, preset="inter-subject")
    assert pair.error(result.transform) <= 0.5 and result.report.least_jacobian > 0


@BOTH_WAYS
def test_a_warp_is_found_in_the_dim_part_of_a_steep_bias(swapped):
    pair = cases.warped_pair((48, 64, 64))
    bias = 30 ** -np.linspace(-0.1, 1.1, 64)[:, None]  # The head is shorter than the image.
    dim = pair.points[:, 1] > 30
    fixed = pair.fixed.like(pair.fixed.voxels * bias)
    pair = oriented(cases.Pair(fixed, pair.moving, pair.points[dim], pair.truth[dim]), swapped)
    assert error(pair, preset="same-subject") <= 1


@pytest.mark.parametrize("shape", [(5, 90), (13, 11), (4, 9, 70), (11, 13, 15)])
def test_the_search_on_narrow_images(shape):
    scan = texture(shape, 1.5, 0)
    transform = voxkiln.register(image(scan), image(scan), preset="inter-subject").transform
    assert np.abs(transform.field()[1]).max() < 1.5


def test_stepping_through_the_search_ends_on_the_same_bits():
    pair = cropped_slices()
    whole = register(pair, preset="inter-subject")
    stepped = voxkiln.Registration(image(pair.fixed), preset="inter-subject")
    stepped.start(image(pair.moving))
    while not stepped.run(steps=1):
        pass
    assert np.array_equal(whole.transform.field()[1], stepped.transform.field()[1])


@pytest.mark.scans
def test_stained_sections():
    names = [f"registration/histology/Rat-Kidney_{stain}" for stain in ("HE", "PanCytokeratin")]
    sections = [scans.load(f"{name}.jpg") for name in names]
    pixel = sections[0].matrix[0, 1]
    pair = cases.Pair(
        *sections, *(pixel * np.loadtxt(scans.DATA / f"{name}.txt") for name in names)
    )
    assert error(pair, preset="inter-subject") <= 4 * pixel
    swapped = oriented(pair, True)
    assert error(swapped, preset="inter-subject") < error(swapped, transform="affine")


@pytest.mark.scans
def test_two_abdomens():
    fixed, moving, truth, labels = (
        scans.load(f"registration/abdomen/{kind}_{patient}.nii.gz")
        for kind in ("image", "label")
        for patient in (8, 10)
    )
    result = voxkiln.register(image(fixed), image(moving), preset="inter-subject")
    found = result.transform.resample(image(labels), result.grid, "nearest").numpy()
    # Without the search it is 0.59.
    assert cases.mean_dice(truth.voxels, found.astype(int)) >= 0.72
    assert result.report.least_jacobian > 0
