"""Arrays, axes, errors, threads and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import cases
import voxkiln
from table import image

ROOT = Path(__file__).parents[2]


def test_lists_the_device_that_it_uses():
    assert voxkiln.default_device().info in voxkiln.devices()


def test_without_a_driver_it_says_what_to_install():
    code = "import voxkiln; assert voxkiln.devices() == []; voxkiln.Device()"
    environment = {"VK_ICD_FILENAMES": "/nonexistent.json", "PYTHONPATH": ROOT / "build/python"}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert "NoDeviceError" in done.stderr and "mesa-vulkan-drivers" in done.stderr


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", "u2", ">i2", "u4", "i4", "i8", "f2", "f4", ">f8"]
)
@pytest.mark.parametrize(
    "view",
    [
        lambda a: a,
        lambda a: a.T,
        lambda a: a[::-1, 1::2, ::-3],
        lambda a: a.transpose(1, 2, 0),
        lambda a: a[2],
        lambda a: a[:, :, :1],
        lambda a: np.broadcast_to(a[1, 1, 1], (3, 4, 5)),
    ],
)
def test_any_array_comes_back_as_it_went(dtype, view):
    array = view((np.arange(5 * 6 * 7) % 101).astype(dtype).reshape(5, 6, 7))
    assert np.array_equal(voxkiln.Image(array).numpy(), array)


def test_an_image_larger_than_the_staging_memory():
    array = np.random.default_rng(0).integers(0, 60000, (70, 301, 203), np.uint16)
    assert np.array_equal(voxkiln.Image(array).numpy(), array)


def test_simpleitk_geometry_survives():
    given = sitk.GetImageFromArray(np.arange(24, dtype=np.int16).reshape(2, 3, 4))
    given.SetSpacing((0.5, 2, 3))
    given.SetOrigin((7, -8, 9))
    given.SetDirection((0, 1, 0, 0, 0, -1, 1, 0, 0))
    kept = voxkiln.Image(given)
    assert kept.numpy()[3, 2, 1] == given[3, 2, 1]
    assert np.allclose(
        (kept.grid.matrix @ [3, 2, 1, 1])[:3], given.TransformIndexToPhysicalPoint((3, 2, 1))
    )
    assert sitk.Hash(kept.simpleitk() - given) == sitk.Hash(given * 0)


def test_memory_order_changes_no_result():
    pair = cases.rigid_pair((256, 256))
    moving = voxkiln.Image(np.asfortranarray(pair.moving.voxels), pair.moving.matrix)
    found = voxkiln.register(image(pair.fixed), moving)
    assert pair.error(found.transform) < 0.05
    assert np.abs(found.resampled().numpy() - pair.fixed.voxels).mean() < 2 * cases.NOISE
    masks = [
        voxkiln.segment(order(pair.moving.voxels), [(120, 100)], (100, 130)).mask().numpy()
        for order in (np.ascontiguousarray, np.asfortranarray)
    ]
    assert masks[0].sum() > 1000 and np.array_equal(*masks)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: voxkiln.Image(np.zeros((2, 2, 2, 2))), "2 or 3 axes"),
        (lambda: voxkiln.Image(np.zeros((2, 2), complex)), "not real"),
        (lambda: voxkiln.Image(np.zeros((2, 0))), "zero"),
        (lambda: voxkiln.Image(np.zeros((2, 2)), np.eye(4)), r"not \(3, 3\)"),
        (lambda: voxkiln.segment(np.eye(9), [(1, 9)]), "outside the image"),
        (lambda: voxkiln.segment(np.eye(9), [(1, 1, 1)]), "does not suit"),
        (lambda: voxkiln.segment(np.eye(9), [(1, 1)], method="snake"), "fill, level-set"),
        (lambda: voxkiln.segment(np.eye(9), [(1, 1)], barrier=np.eye(8)), "does not suit"),
        (lambda: voxkiln.Nufft([[0, np.inf]], (8, 8)), "trajectory.*not finite"),
        (lambda: voxkiln.Nufft(np.zeros((0, 2)), (8, 8)), "trajectory.*no values"),
        (lambda: voxkiln.Nufft([[0, 1, 2]], (8, 8)), r"must end in \(2,\)"),
        (lambda: voxkiln.Nufft([[0, 1]], (8, 4)).forward(np.ones((4, 8))), r"must end in \(8, 4\)"),
        (lambda: voxkiln.reconstruct([[0, 1]], [1], (8, 8), iterations=-1), "iterations"),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(voxkiln.ArgumentError, match=cause):
        call()


@pytest.mark.parametrize(
    ("progress", "raised"),
    [
        (lambda _: 1 / 0, ZeroDivisionError),
        (lambda _: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_an_exception_or_ctrl_c_stops_a_run_that_can_go_on(progress, raised):
    segmentation = voxkiln.Segmentation(np.ones((300, 300)))
    segmentation.start([(5, 5)], (0, 2))
    with pytest.raises(raised):
        segmentation.run(progress=progress)
    assert segmentation.report.voxels < 300 * 300
    assert segmentation.run() and segmentation.report.voxels == 300 * 300


def test_other_threads_run_during_a_call():
    """Python switches no threads by itself here, so this one wakes only if the GIL is released."""
    segmentation = voxkiln.Segmentation(np.ones((1000, 1000)))
    segmentation.start([(5, 5)], (0, 2))
    running = threading.Event()
    thread = threading.Thread(target=segmentation.run, args=(None, lambda _: running.set()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        assert running.wait(60)
        with pytest.raises(voxkiln.Error, match="in use"):
            _ = segmentation.report
    finally:
        sys.setswitchinterval(interval)
        thread.join()
    assert segmentation.report.voxels == 1000 * 1000


def test_simpleitk_images_register_in_their_own_world():
    pair = cases.rigid_pair((256, 256))
    fixed, moving = (image(scan).simpleitk() for scan in (pair.fixed, pair.moving))
    assert pair.error(voxkiln.register(fixed, moving).transform) < 0.05
