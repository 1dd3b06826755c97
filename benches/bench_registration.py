"""The cases of rigid and deformable registration."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import cases
import peers_registration
import scans
import voxkiln
from contest import Case, Problem, sides
from scans import Array, Scan
from table import Measure, image
from task import Task

USUAL = (128, 256, 256)
# The cases that targets name.
RIGID_TARGET, DEFORMABLE_TARGET = sides(USUAL), "NIREP na02 to na01"
#: Takes a `voxkiln.Transform` or one of SimpleITK's.
Judge = Callable[[Any], float]


def _motion(transform: Any) -> cases.Motion:
    if isinstance(transform, voxkiln.Transform):
        return lambda at: transform(np.pad(at, [(0, 0), (0, 3 - at.shape[1])]))[:, : at.shape[1]]
    return lambda points: np.array([transform.TransformPoint(point) for point in points.tolist()])


def saved_motion(path: Path) -> cases.Motion:
    """A transform file, as SimpleITK applies it."""
    return _motion(_read_transform(path))


def _read_transform(path: Path) -> Any:
    import SimpleITK

    return SimpleITK.ReadTransform(path)


def _drivers_transform(folder: Path) -> voxkiln.Transform:
    matrix = np.fromfile(folder / "matrix.out").reshape(4, 4)
    if not (folder / "grid.out").exists():
        return voxkiln.Transform(matrix)
    numbers = np.fromfile(folder / "grid.out")
    grid = voxkiln.Grid(tuple(map(int, numbers[:3])), numbers[3:].reshape(4, 4), fortran=True)
    vectors = np.fromfile(folder / "field.out", np.float32).reshape(*grid.shape[::-1], 3)
    return voxkiln.Transform(matrix, (grid, vectors.transpose(2, 1, 0, 3)))


def _problem(
    fixed: Scan,
    moving: Scan,
    transform: str,
    preset: str,
    measure: Measure,
    judge: Judge,
    is_large: bool = False,
) -> Problem:
    task = Task("registration", {"transform": [transform], "preset": [preset]})
    contest = peers_registration.Contest(
        fixed, moving, transform == "rigid", preset == "inter-subject", judge
    )

    def command(folder: Path) -> tuple[list[list[object]], Callable[[], float]]:
        found = folder / "found.h5"
        options = ["--transform", transform, "--preset", preset, "-o", found]
        return [["register", *contest.files(folder), *options]], lambda: judge(
            _read_transform(found)
        )

    return Problem(
        task.add_image("fixed", fixed).add_image("moving", moving),
        measure,
        lambda folder: judge(_drivers_transform(folder)),
        command,
        contest.peers(is_large),
    )


def _known_motion(transform: str, size: str, shape: tuple[int, ...], seed: int = 1) -> Case:
    def make() -> Problem:
        maker = cases.rigid_pair if transform == "rigid" else cases.warped_pair
        is_large = size == "large"
        pair = cases.enlarged_pair(maker(USUAL, seed), shape) if is_large else maker(shape, seed)
        return _problem(
            pair.fixed,
            pair.moving,
            transform,
            "same-subject",
            "mm",
            lambda found: pair.error(_motion(found)),
            is_large,
        )

    return Case(
        size, sides(shape) if transform == "rigid" else f"Smooth warp, {sides(shape)}", make
    )


def _carried(labels: Scan, onto: Scan, transform: Any) -> Array:
    if isinstance(transform, voxkiln.Transform):
        grid = voxkiln.Grid(onto.voxels.shape, onto.matrix)
        return transform.resample(image(labels, transform.device), grid, "nearest").numpy()
    import SimpleITK

    found = SimpleITK.Resample(
        labels.simpleitk(), onto.simpleitk(), transform, SimpleITK.sitkNearestNeighbor
    )
    return np.asarray(SimpleITK.GetArrayFromImage(found))


def overlap_and_roughness(
    transform: voxkiln.Transform, fixed: int, moving: int
) -> tuple[float, float, float]:
    """For two NIREP subjects: mean Dice, deviation of log-Jacobian, and least Jacobian."""
    (brain, truth), labels = cases.nirep(fixed), cases.nirep(moving)[1]
    jacobian = transform.jacobian(voxkiln.Grid(brain.voxels.shape, brain.matrix)).numpy()
    roughness = np.log(jacobian[brain.voxels > 0].clip(1e-3)).std()
    dice = cases.mean_dice(truth.voxels, _carried(labels, brain, transform))
    return dice, float(roughness), float(jacobian.min())


def _two_people(numbers: Sequence[int]) -> Problem:
    (fixed, truth), (moving, labels) = map(cases.nirep, numbers)

    def judge(transform: Any) -> float:
        return cases.mean_dice(truth.voxels, _carried(labels, fixed, transform))

    return _problem(fixed, moving, "deformable", "inter-subject", "Dice", judge)


def rigid(on_gpu: bool) -> Iterator[Case]:
    yield _known_motion("rigid", "small", (256, 256))
    yield _known_motion("rigid", "usual", USUAL)
    yield _known_motion("rigid", "untuned", (67, 149, 131), seed=7)
    yield _known_motion("rigid", "large", (512, 512, 512))


def deformable(on_gpu: bool) -> Iterator[Case]:
    """On a CPU, a NIREP pair is the largest that is sane."""
    yield _known_motion("deformable", "small", (256, 256))
    for a, b in itertools.permutations((1, 2, 3), 2) if scans.SEGMENTATIONS.exists() else ():
        name = f"NIREP na0{b} to na0{a}"
        size = "usual" if name == DEFORMABLE_TARGET else "extra"
        yield Case(size, name, functools.partial(_two_people, (a, b)))
    yield _known_motion(
        "deformable", "usual" if on_gpu or not scans.SEGMENTATIONS.exists() else "extra", USUAL
    )
    yield _known_motion("deformable", "untuned", (61, 113, 97), seed=7)
    if on_gpu:
        yield _known_motion("deformable", "large", (384, 512, 512))
