"""Slicer applies, hardens and saves the result, and the anatomy is where it belongs."""

import numpy as np
import pytest
import slicer

import scenes
import voxkiln
from scenes import add, add_pair, anatomy, between, misplacement, pose, voxels_of
from voxkiln_slicer import register

TURNED = pose(50, (1, 3, -1), (30, -20, 45))
SHEARED = pose(-70, (2, 0, 1), (-15, 40, 10), (1.15, 0.9, 1))
PARENTS = {
    "none": (None, None),
    "on fixed": (TURNED, None),
    "on moving": (None, TURNED),
    "sheared, on both": (SHEARED, TURNED @ SHEARED),
}
# In mm, where the motion is about 6.
ACCURACY = {"rigid": 0.05, "affine": 0.1, "deformable": 0.2}


@pytest.mark.parametrize("parents", PARENTS)
@pytest.mark.parametrize("model", ACCURACY)
def test_what_slicer_hardens_is_our_resampled_image(model, parents):
    fixed, moving = add_pair(model, *PARENTS[parents])
    own, truth = anatomy(moving, model)
    ours = add("ScalarVolume")
    register(fixed, moving, transform=model, resampled=ours)
    missed = misplacement(moving, own, truth)
    assert missed < ACCURACY[model]
    points = scenes.shown_centres(fixed)
    assert np.allclose(scenes.shown_centres(ours), points)

    # Slicer's mapping, with one interpolation as in ours.
    copy = scenes.add_volume("copy", voxels_of(moving), scenes.ijk_to_ras(moving))
    inside = voxels_of(fixed) > 10
    once = np.abs(scenes.sample(copy, between(None, moving, points)) - voxels_of(ours))[inside]
    assert once.max() < 0.01

    # To harden a warp, Slicer resamples, which is a second interpolation.
    assert moving.HardenTransform()
    hardened = np.abs(scenes.sample(moving, points) - voxels_of(ours))[inside]
    print(f"{missed=:.3f} mm, {hardened.mean()=:.4f}, {hardened.max()=:.4f}")
    if model == "deformable":
        half_a_voxel = np.abs(scenes.sample(moving, points + 0.5) - voxels_of(ours))[inside]
        assert hardened.mean() < min(1.2, half_a_voxel.mean() / 4)
    else:
        assert hardened.max() < 0.01


@pytest.mark.parametrize("parents", ["none", "sheared, on both"])
@pytest.mark.parametrize("model", ["affine", "deformable"])
def test_the_result_survives_a_file(model, parents, tmp_path):
    fixed, moving = add_pair(model, *PARENTS[parents])
    result = register(fixed, moving, transform=model).transform
    points = scenes.shown_centres(fixed)
    before = between(None, moving, points)
    loaded = scenes.load(add("Transform"), scenes.save(result, tmp_path / "result.h5"))
    moving.SetAndObserveTransformNodeID(loaded.GetID())
    moved = np.linalg.norm(between(None, moving, points) - before, axis=-1)
    # Slicer reads every field back with cubic interpolation.
    assert moved.max() < (0.15 if model == "deformable" else 1e-6)


def test_a_shared_parent_and_the_fixed_volume_stay_put():
    fixed, moving = add_pair("rigid", TURNED, TURNED)
    moving.SetAndObserveTransformNodeID(fixed.GetTransformNodeID())
    own, truth = anatomy(moving, "rigid")
    output = add("LinearTransform")
    scenes.put_under(output, SHEARED)
    assert register(fixed, moving, output).transform is output
    assert misplacement(moving, own, truth) < 0.05
    assert np.allclose(slicer.util.arrayFromTransformMatrix(fixed.GetParentTransformNode()), TURNED)


def test_a_second_run_replaces_the_first():
    fixed, moving = add_pair("deformable", None, TURNED)
    output = register(fixed, moving).transform
    rigid = slicer.util.arrayFromTransformMatrix(output)
    for model in ["deformable", "affine", "rigid"]:
        register(fixed, moving, output, transform=model)
        assert output.IsLinear() == (model != "deformable")
    assert np.allclose(slicer.util.arrayFromTransformMatrix(output), rigid)


def test_a_result_that_the_user_has_moved_is_the_next_start():
    fixed, moving = add_pair("rigid")
    output = register(fixed, moving).transform
    moved = pose(scale=(1.05, 1.05, 1.05)) @ slicer.util.arrayFromTransformMatrix(output)
    slicer.util.updateTransformMatrixFromArray(output, moved)
    register(fixed, moving, output, search=False)
    # A rigid run keeps the scale that it starts with.
    assert np.linalg.det(slicer.util.arrayFromTransformMatrix(output)) == pytest.approx(1.05**3)


def test_a_result_is_not_taken_from_the_volume_that_it_aligns():
    fixed, moving = add_pair("rigid")
    output = register(fixed, moving).transform
    second = scenes.add_volume("second", voxels_of(fixed), scenes.FIXED_GRID)
    refused('aligns "moving"', fixed, second, output)
    assert moving.HardenTransform()
    assert register(fixed, second, output).transform is output


def test_a_mask_that_is_left_under_the_result_is_not_moved_again():
    fixed, moving = add_pair("rigid")
    mask = scenes.add_volume("mask", (voxels_of(moving) > 5).astype(np.uint8), scenes.MOVING_GRID)
    output = register(fixed, moving, moving_mask=mask).transform
    assert moving.HardenTransform()
    refused('would move "mask"', fixed, moving, output, moving_mask=mask)


def test_the_users_own_parent_can_be_refined():
    fixed, moving = add_pair("rigid", None, TURNED)
    own, truth = anatomy(moving, "rigid")
    register(fixed, moving, moving.GetParentTransformNode(), search=False)
    assert misplacement(moving, own, truth) < 0.05


@pytest.mark.parametrize("model", ["rigid", "deformable"])
def test_single_slices(model):
    shape, plane = (96, 90, 1), pose(30, (1, 2, 0))
    grid = scenes.centred(shape, plane @ pose(scale=(0.8, 0.9, 3)))
    motion = plane @ pose(6, shift=(3, -2, 0)) @ plane.T
    points = scenes.centres(shape, grid)
    truth = scenes.mapped(motion, points)
    fixed = scenes.add_volume("fixed", scenes.head(points), grid)
    moving = scenes.add_volume("moving", scenes.head(truth), grid)
    register(fixed, moving, transform=model)
    inside = np.linalg.norm(truth, axis=-1) < 20
    assert misplacement(moving, points[inside], truth[inside]) < 0.1


@pytest.mark.parametrize("kind", ["label volume", "segmentation"])
@pytest.mark.parametrize("side", ["fixed_mask", "moving_mask"])
def test_a_mask_chooses_which_half_is_aligned(side, kind):
    fixed, moving = add_pair("rigid")
    points = scenes.centres(scenes.MOVING_SHAPE, scenes.MOVING_GRID)
    shift = np.where(points[..., :1] > 5, (0, 3, 0), (0, -3, 0))
    voxels_of(moving)[...] = scenes.head(points + shift)
    # The mask has a grid and a parent of its own, and holds the smaller part.
    grid = scenes.centred((30, 30, 30), pose(scale=(2.5, 2.5, 2.5)))
    chosen = (scenes.centres((30, 30, 30), grid)[..., 0] > 9).astype(np.uint8)
    mask = scenes.add_volume("mask", chosen, np.linalg.solve(TURNED, grid), "LabelMapVolume")
    if kind == "segmentation":
        labels, mask = mask, add("Segmentation", "mask")
        labels.CreateDefaultDisplayNodes()
        mask.CreateDefaultDisplayNodes()
        slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labels, mask)
    scenes.put_under(mask, TURNED)
    register(fixed, moving, **{side: mask})
    assert np.allclose(between(moving, None, [[18, 0, 0]]), [[18, 3, 0]], atol=0.2)


def test_a_mask_in_the_moving_frame_follows():
    fixed, moving = add_pair("rigid")
    mask = scenes.add_volume("mask", (voxels_of(moving) > 5).astype(np.uint8), scenes.MOVING_GRID)
    output = register(fixed, moving, moving_mask=mask).transform
    assert mask.GetParentTransformNode() is output and fixed.GetParentTransformNode() is None


def test_progress_rises_and_can_cancel():
    fixed, moving = add_pair("deformable")
    output, ours, heard = add("Transform"), add("ScalarVolume"), []

    def cancel(fraction):
        raise InterruptedError

    before = scenes.snapshot()
    with pytest.raises(InterruptedError):
        register(fixed, moving, output, resampled=ours, progress=cancel)
    assert scenes.snapshot() == before
    register(fixed, moving, transform="deformable", progress=heard.append)
    assert len(heard) > 2 and heard == sorted(heard) and heard[-1] == 1


def refused(cause, *nodes, **options):
    before = scenes.snapshot()
    with pytest.raises(voxkiln.Error, match=cause):
        register(*nodes, **options)
    assert scenes.snapshot() == before


@pytest.mark.parametrize("which", [0, 1])
def test_a_parent_that_is_not_linear_is_refused(which):
    pair = add_pair("rigid")
    scenes.put_under_warp(scenes.put_under(pair[which], np.eye(4)))
    refused(f'"{pair[which].GetName()}" is under .* not linear.*harden', *pair)


def test_bad_input_changes_nothing():
    fixed, moving = add_pair("rigid", TURNED, TURNED)
    refused("choose a fixed volume", fixed, None)
    refused("choose a fixed volume", fixed, fixed)
    refused('"blank" has no scalar voxels', fixed, add("ScalarVolume", "blank"))
    colour = scenes.add_volume("colour", np.ones((3, 8, 8, 8), np.uint8), np.eye(4), "VectorVolume")
    refused('"colour" has colour or vector voxels', colour, moving)
    refused('would move "fixed"', fixed, moving, fixed.GetParentTransformNode())
    above = scenes.put_under(moving.GetParentTransformNode(), np.eye(4))
    refused('above the parent of "moving"', fixed, moving, above)
    refused("is not a transform", fixed, moving, colour)
    refused('"moving" is an input', fixed, moving, resampled=moving)
    refused("choose a scalar volume", fixed, moving, resampled=add("LabelMapVolume"))
    refused('"none" is empty', fixed, moving, fixed_mask=add("Segmentation", "none"))
    zeros = scenes.add_volume("zeros", np.zeros((4, 4, 4), np.uint8), np.eye(4))
    refused('"zeros" is empty', fixed, moving, moving_mask=zeros)
    refused("metric: 'best'", fixed, moving, metric="best")
    voxels_of(moving)[...] = np.random.default_rng(0).random(scenes.MOVING_SHAPE)
    with pytest.raises(voxkiln.NoResultError):
        register(fixed, moving)
