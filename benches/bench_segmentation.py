"""Segmentation beside ITK's flood fill and threshold level set."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import cases
import scans
import voxkiln
from scans import Array
from table import Table, image, installed

# What a user would set for each case.
_CONTROLS: dict[str, dict[str, Any]] = {
    "liver": {"leak_radius": 10},
    "noisy-white-matter": {"smoothing": 0.8},
}


def _ours(
    case: cases.Region, resident: bool, options: dict[str, Any], device: voxkiln.Device
) -> Callable[[], Array]:
    kept = voxkiln.Segmentation(image(case.scan, device)) if resident else None

    def job() -> Array:
        segmentation = kept or voxkiln.Segmentation(image(case.scan, device))
        segmentation.start([case.seed], case.window, **options)
        segmentation.run()
        return segmentation.mask().numpy()

    return job


def _itk(table: Table, case: cases.Region, judge: Callable[[Array], str]) -> None:
    import SimpleITK

    volume = case.scan.like(case.scan.voxels.astype(np.float32)).simpleitk()

    def flood() -> Any:
        return SimpleITK.ConnectedThreshold(volume, [case.seed[::-1]], *case.window)

    def level_set() -> Any:
        # The start from a flood fill is its quickest use. Its zero level lies between 0.5 and -0.5.
        start = 0.5 - SimpleITK.Cast(flood(), SimpleITK.sitkFloat32)
        return (
            SimpleITK.ThresholdSegmentationLevelSet(start, volume, *case.window, 0.02, 1, 1, 1000)
            < 0
        )

    for who, job in ("ITK flood fill", flood), ("ITK level set from a flood fill", level_set):
        table.peer(who, job, lambda mask: judge(SimpleITK.GetArrayFromImage(mask)))


def _case(table: Table, name: str, case: cases.Region) -> None:
    table.begin(f"Segmentation, {name}, {'x'.join(map(str, case.truth.shape[::-1]))}")
    controls = _CONTROLS.get(name, {})

    def judge(mask: Array) -> str:
        return f"Dice {cases.dice(mask, case.truth):.3f}"

    table.ours("Python, fill", functools.partial(_ours, case, False, controls), judge)
    table.ours(
        "Python, fill, volume resident", functools.partial(_ours, case, True, controls), judge
    )
    paper = {**controls, "method": "level-set"}
    table.ours(
        "Python, level set, volume resident", functools.partial(_ours, case, True, paper), judge
    )
    if installed("SimpleITK"):
        words = [f"--{key.replace('_', '-')}={value}" for key, value in controls.items()]
        words += ["--seed={2},{1},{0}".format(*case.seed), "--window={},{}".format(*case.window)]
        mask = table.scratch / "mask.mha"
        table.command(
            "segment",
            table.file("volume", case.scan),
            *words,
            "-o",
            mask,
            judge=lambda: judge(scans.load(mask).voxels),
        )
    if table.has_peer("SimpleITK"):
        _itk(table, case, judge)


def _click(table: Table, shape: tuple[int, int, int]) -> None:
    table.begin(
        f"A click on a small cube, to its box on the host, {'x'.join(map(str, shape[::-1]))} int16"
    )
    voxels = np.zeros(shape, np.int16)
    voxels[20:44, 20:44, 20:44] = 100

    def prepare(device: voxkiln.Device) -> Callable[[], Array]:
        segmentation = voxkiln.Segmentation(voxels, device=device)

        def job() -> Array:
            segmentation.start([(30, 30, 30)], (50, 150))
            segmentation.run()
            return segmentation.mask(segmentation.report.bounds).numpy()

        return job

    table.ours("Python, volume resident", prepare, lambda mask: f"{mask.sum()} of {24**3} voxels")


def run(table: Table) -> None:
    for name in scans.segmentation_cases():
        _case(table, name, cases.region(name))
    # The truth here is the window of the head without noise, wherever it lies.
    head = cases.colin27()
    truth = (head.voxels >= 100) & (head.voxels <= 130)
    _case(
        table,
        "Colin27 with noise",
        cases.Region(cases.noisy(head, cases.NOISE, 0), (100, 110, 64), (100, 130), truth),
    )
    for shape in (64, 64, 64), (1000, 512, 512):
        _click(table, shape)
