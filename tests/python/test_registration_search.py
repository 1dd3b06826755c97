"""Registration finds its way from any start, on awkward images, or says that it has not."""

import functools
import json

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

import cases
import scans
import voxkiln
from scans import Scan
from table import image

SHIFT = np.eye(4) + np.outer([1, -1, 0.5, 0], [0, 0, 0, 1])


@functools.cache
def head(name="ch2", step=3):
    voxels = scans.load(scans.COLIN27.replace("ch2", name)).voxels[:180, :216, :180]
    blocks = voxels.reshape(180 // step, step, 216 // step, step, 180 // step, step)
    voxels = blocks.mean((1, 3, 5), np.float32)
    return Scan(voxels, cases.centred(voxels.shape, [step] * 3))


def placed(voxels, spacing=1):
    return Scan(voxels, cases.centred(voxels.shape, [spacing] * voxels.ndim))


def moved(scan, matrix):
    return Scan(scan.voxels, matrix @ scan.matrix)


def register(fixed, moving, **options):
    return voxkiln.register(image(fixed), image(moving), **options)


def miss(fixed, moving, truth, points=None, **options):
    """Once the moving image's header is off by `truth`."""
    points = cases.points_in(fixed, fixed.voxels.mean()) if points is None else points
    found = register(fixed, moved(moving, truth), **options).transform(points)
    return np.linalg.norm(found - scans.mapped(truth, points), axis=1).mean()


def texture(side, seed=0):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=[side] * 3), 2)


def other_contrast(scan):
    return cases.noisy(scan.like(np.abs(scan.voxels - 70)), 2, 0)


@pytest.mark.parametrize("turn", [(0, 0, 180), (0, 0, 90), (100, -60, 40)])
def test_any_orientation(turn):
    truth = SHIFT.copy()
    truth[:3, :3] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    assert miss(head(), other_contrast(head()), truth) < 0.5


def test_a_slice_that_is_upside_down():
    picture = placed(head(step=2).voxels[45], 2)
    assert miss(picture, picture, np.diag([-1.0, -1, 1])) < 0.1


@pytest.mark.parametrize("offset", [(16, 0, 0), (0, -30, 20)])
def test_a_crop_returns_to_where_it_was_cut_whichever_is_fixed(offset):
    whole, corner = head(step=2), np.eye(4) + np.outer([40, 40, 25, 0], [0, 0, 0, 1])
    crop = Scan(whole.voxels[40:56, 40:72, 25:57], whole.matrix @ corner)
    truth = np.eye(4) + np.outer([*offset, 0], [0, 0, 0, 1])
    points = cases.points_in(crop, 0)
    assert miss(crop, whole, truth) < 0.2
    assert miss(whole, crop, truth, points) < 0.2


def test_swapping_the_images_gives_the_inverse():
    fixed, moving = head(), moved(other_contrast(head()), cases.rigid_motion(3, 12, 9, 0))
    there, back = register(fixed, moving).transform, register(moving, fixed).transform
    points = cases.points_in(fixed, cases.HEAD)
    assert np.abs(back(there(points)) - points).max() < 0.05


@pytest.mark.parametrize("padding", [-3024, -1024])
def test_the_padding_of_a_round_field_of_view_does_not_pin_the_result(padding):
    """The patient has moved by 4, 3 and 2 voxels, and fills the field."""
    body, scans_of_it = 900 * texture(72), []
    outside = np.hypot(*np.indices((64, 64)) - 31.5) > 31.5
    for z, y, x in (0, 0, 0), (2, 3, 4):
        voxels = body[z : z + 64, y : y + 64, x : x + 64]
        scans_of_it.append(placed(np.where(outside, padding, voxels).astype(np.int16)))
    assert np.allclose(register(*scans_of_it).transform([0, 0, 0]), [-4, -3, -2], atol=0.05)


def test_a_stripped_brain_is_not_stretched_onto_the_scalp():
    whole, brain = head(step=2), head("ch2bet", 2)
    points = cases.points_in(brain, cases.HEAD)
    for pair in (whole, brain), (brain, whole):
        assert miss(*pair, SHIFT, points, transform="affine") < 1


def test_a_small_binary_shape():
    z, y, x = (np.indices((96, 96, 96)) - 30) / 8
    shape = (x * x + 2 * y * y + 3 * z * z < 1) | ((x - 0.6) ** 2 + (y - 0.5) ** 2 + z * z < 0.15)
    shape = placed(shape | ((x + 0.4) ** 2 + y * y + (z - 0.5) ** 2 < 0.08))
    assert miss(shape, shape, SHIFT) < 0.1


def test_a_map_of_distances():
    distances = placed(np.linalg.norm(np.indices((64, 64, 64)).T - (40, 32, 32), axis=-1))
    assert miss(distances, distances, SHIFT, distances.world(np.array([[32, 32, 40]]))) < 0.1


@pytest.mark.parametrize("box", [np.s_[30:32], np.s_[40:45, 20:25, 50:55]])
def test_a_small_mask(box):
    volume, mask = placed(texture(72)), np.zeros((72, 72, 72), bool)
    mask[box] = True
    assert miss(volume, volume, SHIFT, volume.world(np.argwhere(mask)), fixed_mask=mask) < 0.1


def test_scattered_voxels_that_are_not_finite():
    holes = np.random.default_rng(0).random((2, 48, 48, 48)) < 0.1
    fixed, moving = (placed(np.where(each, np.nan, texture(48))) for each in holes)
    assert miss(fixed, moving, SHIFT, np.eye(3) * 15) < 0.1


def test_a_wide_margin_of_noise():
    wide = placed(np.pad(head(step=6).voxels, [(10, 70), (60, 20), (40, 40)]), 6)
    fixed, moving = cases.noisy(wide, 3, 0), cases.noisy(wide, 3, 1)
    assert miss(fixed, moving, cases.rigid_motion(3, 20, 60, 0), cases.points_in(wide, 30)) < 0.3


@pytest.mark.parametrize("dimensions", [2, 3])
def test_each_model_has_its_own_freedom_and_no_more(dimensions):
    scan = head() if dimensions == 3 else placed(head(step=2).voxels[45], 2)
    truth = cases.rigid_motion(dimensions, 20, 8, 0) @ np.diag([1.2] * dimensions + [1])
    assert miss(scan, scan, truth, transform="similarity") < 0.05
    sheared = moved(scan, truth + 0.03 * np.eye(dimensions + 1, k=1))
    axes = register(scan, sheared, transform="similarity").transform.matrix[:-1, :-1]
    assert np.allclose(axes @ axes.T / (axes @ axes.T)[0, 0], np.eye(dimensions), atol=1e-4)
    turned = cases.rigid_motion(dimensions, 1, 20, 0)
    for options in (
        {"transform": "translation"},
        {"preset": "same-subject", "linear_model": "translation"},
    ):
        found = register(scan, moved(scan, turned), **options).transform.matrix
        assert np.allclose(found[:-1, :-1], np.eye(dimensions))
        assert np.allclose(found[:-1, -1], turned[:-1, -1], atol=1)
    with pytest.raises(voxkiln.ArgumentError, match="linear_model"):
        register(scan, scan, linear_model="affine")


@pytest.mark.parametrize("transform", ["rigid", "affine"])
def test_unrelated_images_are_doubtful_and_can_be_forced(command, transform):
    files = head().save("a.nrrd"), placed(texture(60), 3).save("b.nrrd")
    words = ["register", *files, "--transform", transform, "-o", "t.h5"]
    command.fails("no alignment is clearly the best", *words)
    assert command(*words, "--force")["confidence"] < 0.5
    assert command("register", files[0], *words[1:2], *words[3:])["confidence"] > 0.9


def real_cases(prefix):

    listed = json.loads((scans.DATA / "registration/cases.json").read_text())
    for name, case in listed.items():
        if name.startswith(prefix):
            fixed, moving, region = (
                scans.load(f"registration/{case[part]}") for part in ("fixed", "moving", "region")
            )
            points = truth = cases.points_in(region, region.voxels.mean())
            if case["truth"] != "identity":
                known = sitk.ReadTransform(scans.DATA / "registration" / case["truth"])
                truth = np.apply_along_axis(known.TransformPoint, 1, points)
            found = register(fixed, moving, transform=case["model"]).transform
            yield cases.Pair(fixed, moving, points, truth).error(found)


@pytest.mark.scans
def test_head_ct_and_mr():
    errors = list(real_cases("head-ct-mr"))
    assert len(errors) == 5 and np.mean(errors) <= 3 and max(errors) <= 8


@pytest.mark.scans
def test_stripped_and_whole_heads():
    assert max(real_cases("stripped")) <= 2
