"""The cases of the fill and the level set, beside ITK's flood fill and threshold level set."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import cases
import scans
from contest import Arena, Case, Peer, Problem, row_of, sides
from scans import Array
from table import Row
from task import Task

FILL_TARGET = "White matter"
FLOOD_FILL, LEVEL_SET = "ITK's flood fill", "ITK's level set"
# What a user would set for each scan.
_CONTROLS = {"liver": {"leak_radius": 10.0}, "noisy-white-matter": {"smoothing": 0.8}}


def _itk(region: cases.Region, who: str, arena: Arena, _: float) -> Row:
    import SimpleITK

    volume = region.scan.simpleitk()
    floats = SimpleITK.Cast(volume, SimpleITK.sitkFloat32) if who == LEVEL_SET else None

    # ITK casts the window's ends to the voxels' type.
    low, high = region.window
    ends = (
        (low, high) if region.scan.voxels.dtype.kind == "f" else (math.ceil(low), math.floor(high))
    )

    def flood() -> Any:
        return SimpleITK.ConnectedThreshold(volume, [region.seed[::-1]], *ends)

    def level_set() -> Any:
        # The start from a flood fill is its quickest use. Its zero level lies between 0.5 and -0.5.
        start = 0.5 - SimpleITK.Cast(flood(), SimpleITK.sitkFloat32)
        # On noise it never settles, and its result does not gain after 10 iterations.
        steps = (0.02, 1, 1, 10)
        return SimpleITK.ThresholdSegmentationLevelSet(start, floats, *region.window, *steps) < 0

    timing = arena.clock.function(level_set if who == LEVEL_SET else flood)
    dice = cases.dice(SimpleITK.GetArrayViewFromImage(timing.result), region.truth)
    return row_of(who, "host", timing, dice, "from a flood fill" if who == LEVEL_SET else "")


def _task(region: cases.Region, method: str, controls: dict[str, float], click: int = 0) -> Task:
    numbers = {"smoothing": 0, "leak_radius": 0, "click": click, **controls}
    settings: dict[str, Iterable[object]] = {name: [value] for name, value in numbers.items()}
    settings |= {"method": [method], "seed": [*region.seed[::-1], 0][:3], "window": region.window}
    return Task("segmentation", settings).add_image("volume", region.scan)


def _judge(truth: Array, folder: Path) -> float:
    return cases.dice(np.fromfile(folder / "mask.out", np.uint8).reshape(truth.shape), truth)


def _problem(
    region: cases.Region, method: str, controls: dict[str, float], is_large: bool
) -> Problem:
    def command(folder: Path) -> tuple[list[list[object]], Callable[[], float]]:
        seed, window = (
            ",".join(map(str, numbers)) for numbers in (region.seed[::-1], region.window)
        )
        options = {"method": method, "seed": seed, "window": window, **controls}
        words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        volume, mask = region.scan.save(folder / "volume.mha"), folder / "mask.mha"
        line: list[object] = ["segment", volume, *words, "-o", mask]
        return [line], lambda: cases.dice(scans.load(mask).voxels, region.truth)

    peers = (
        [LEVEL_SET]
        if method == "level-set"
        else [FLOOD_FILL]
        if is_large
        else [FLOOD_FILL, LEVEL_SET]
    )
    return Problem(
        _task(region, method, controls),
        "Dice",
        functools.partial(_judge, region.truth),
        command,
        [Peer(who, "SimpleITK", functools.partial(_itk, region, who)) for who in peers],
    )


def _ball(method: str, size: str, shape: tuple[int, ...]) -> Case:
    return Case(
        size,
        f"Folded ball, {sides(shape)}",
        lambda: _problem(cases.folded_ball(shape), method, {}, size == "large"),
    )


def _scan(method: str, name: str) -> Case:
    title = name.replace("-", " ").capitalize()
    size = "usual" if title == FILL_TARGET or (method, name) == ("fill", "liver") else "extra"
    return Case(
        size, title, lambda: _problem(cases.region(name), method, _CONTROLS.get(name, {}), False)
    )


def _click(size: str, shape: tuple[int, ...]) -> Case:
    """A small cube in a resident volume, to its box on the host."""

    def make() -> Problem:
        voxels, cube = np.zeros(shape, np.int16), np.ones((24, 24, 24), bool)
        voxels[20:44, 20:44, 20:44] = 100
        region = cases.Region(
            scans.Scan(voxels, cases.centred(shape, [1] * 3)), (30,) * 3, (50, 150), cube
        )
        return Problem(
            _task(region, "fill", {}, click=1), "Dice", functools.partial(_judge, cube), None
        )

    return Case(size, f"A click on 24x24x24 in a resident {sides(shape)}", make)


def _cases(method: str, large: int) -> Iterator[Case]:
    yield _ball(method, "small", (256, 256))
    yield from (_scan(method, name) for name in scans.segmentation_cases())
    if not scans.segmentation_cases():
        yield _ball(method, "usual", (128, 256, 256))
    yield _ball(method, "untuned", (93, 171, 149))
    yield _ball(method, "large", (large,) * 3)


def fill(on_gpu: bool) -> Iterator[Case]:
    yield from _cases("fill", 512)
    yield _click("extra", (64, 64, 64))
    yield _click("extra", (1000, 512, 512))


def level_set(on_gpu: bool) -> Iterator[Case]:
    return _cases("level-set", 512 if on_gpu else 208)
