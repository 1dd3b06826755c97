"""Registration beside elastix, greedy and FireANTs. Our times include the transfers."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import cases
import scans
import voxkiln
from scans import Array, Scan
from table import Table, image, installed, process

_ELASTIX = """
(Registration "MultiResolutionRegistration") (Optimizer "AdaptiveStochasticGradientDescent")
(FixedImagePyramid "FixedRecursiveImagePyramid") (MovingImagePyramid "MovingRecursiveImagePyramid")
(Metric "AdvancedMeanSquares") (Interpolator "LinearInterpolator") (NumberOfResolutions 4)
(ImageSampler "RandomCoordinate") (NumberOfSpatialSamples 4096) (NewSamplesEveryIteration "true")
(AutomaticScalesEstimation "true") (WriteResultImage "false")
"""
_ELASTIX_RIGID = '(Transform "EulerTransform") (MaximumNumberOfIterations 250)'
_ELASTIX_SPLINE = """
(Transform "BSplineTransform") (FinalGridSpacingInPhysicalUnits 32) (MaximumNumberOfIterations 500)
"""
_GREEDY = "-m NCC 2x2x2 -s 1.732vox 0.5vox -n 100x100x50x10"


def _ours(
    fixed: Scan, moving: Scan, **options: Any
) -> Callable[[voxkiln.Device], Callable[[], voxkiln.Transform]]:
    def prepare(device: voxkiln.Device) -> Callable[[], voxkiln.Transform]:
        return lambda: (
            voxkiln.register(image(fixed, device), image(moving, device), **options).transform
        )

    return prepare


def saved_motion(path: Path) -> cases.Motion:
    """A transform file, as SimpleITK applies it."""
    import SimpleITK

    transform = SimpleITK.ReadTransform(path)
    return lambda points: np.array([transform.TransformPoint(point) for point in points.tolist()])


def _elastix(table: Table, pair: cases.Pair, files: list[Path], model: str) -> None:
    folder, parameters, points = (
        table.scratch,
        table.scratch / "elastix.txt",
        table.scratch / "points.txt",
    )
    parameters.write_text((_ELASTIX + model).replace(") (", ")\n(") + "\n")
    np.savetxt(points, pair.points, header=f"point\n{len(pair.points)}", comments="")

    def motion(_: Array) -> Array:
        process(
            "transformix",
            "-def",
            points,
            "-tp",
            folder / "TransformParameters.0.txt",
            "-out",
            folder,
        )
        found = re.findall(r"OutputPoint = \[(.*?)\]", (folder / "outputpoints.txt").read_text())
        return np.array([line.split() for line in found], float)

    table.peer(
        "elastix, whole process",
        lambda: process(
            "elastix", "-f", files[0], "-m", files[1], "-p", parameters, "-out", folder
        ),
        lambda _: f"{pair.error(motion):.4f} mm",
    )


def _known_motion(table: Table, name: str, pair: cases.Pair, transform: str) -> None:
    table.begin(f"{name}, {'x'.join(map(str, pair.fixed.voxels.shape[::-1]))}")

    def judge(motion: cases.Motion) -> str:
        return f"{pair.error(motion):.4f} mm"

    table.ours("Python", _ours(pair.fixed, pair.moving, transform=transform), judge)
    if transform == "deformable":
        flow = _ours(pair.fixed, pair.moving, transform=transform, method="gradient-flow")
        table.ours("Python, gradient flow", flow, judge)
    if not installed("SimpleITK"):
        return
    files, saved = (
        [table.file("fixed", pair.fixed), table.file("moving", pair.moving)],
        table.scratch / "found.h5",
    )
    table.command(
        "register",
        *files,
        "--transform",
        transform,
        "-o",
        saved,
        judge=lambda: judge(saved_motion(saved)),
    )
    if table.has_peer("elastix"):
        _elastix(table, pair, files, _ELASTIX_RIGID if transform == "rigid" else _ELASTIX_SPLINE)


def _greedy(fixed: Scan, moving: Scan) -> voxkiln.Transform:
    import picsl_greedy

    greedy, images = (
        picsl_greedy.Greedy3D(),
        [s.like(s.voxels.astype("f4")).simpleitk() for s in (fixed, moving)],
    )
    greedy.execute(
        f"-V 0 -threads {os.cpu_count()} -i f m {_GREEDY} -o w", f=images[0], m=images[1], w=None
    )
    import SimpleITK

    grid = voxkiln.Grid(fixed.voxels.shape, fixed.matrix)
    return voxkiln.Transform(np.eye(4), (grid, SimpleITK.GetArrayViewFromImage(greedy["w"])))


def _fireants(
    table: Table, fixed: Scan, moving: Scan, judge: Callable[[voxkiln.Transform], str]
) -> None:
    import fireants.io
    import fireants.registration
    import torch

    def run() -> Any:
        images = (
            fireants.io.Image(s.like(s.voxels.astype("f4")).simpleitk()) for s in (fixed, moving)
        )
        batches = [fireants.io.BatchedImages([one]) for one in images]
        greedy = fireants.registration.GreedyRegistration(
            [4, 2, 1], [200, 100, 25], *batches, cc_kernel_size=5, optimizer_lr=0.5
        )
        greedy.optimize()
        coordinates = greedy.get_warped_coordinates(*batches)
        torch.cuda.synchronize()
        return coordinates

    def as_transform(coordinates: Any) -> voxkiln.Transform:
        # They run from -1 to 1 over the moving image, with x first.
        indices = (
            (coordinates[0].detach().cpu().numpy()[..., ::-1] + 1)
            / 2
            * np.subtract(moving.voxels.shape, 1)
        )
        field = moving.world(indices) - fixed.world(
            np.moveaxis(np.indices(fixed.voxels.shape), 0, -1)
        )
        return voxkiln.Transform(np.eye(4), (voxkiln.Grid(fixed.voxels.shape, fixed.matrix), field))

    table.peer("FireANTs", run, lambda coordinates: judge(as_transform(coordinates)))


def overlap_and_roughness(
    transform: voxkiln.Transform, fixed: int, moving: int
) -> tuple[float, float, float]:
    """For two NIREP subjects: mean Dice, deviation of log-Jacobian, and least Jacobian."""
    (brain, truth), labels = cases.nirep(fixed), cases.nirep(moving)[1]
    grid = voxkiln.Grid(brain.voxels.shape, brain.matrix)
    found = transform.resample(image(labels, transform.device), grid, "nearest").numpy()
    jacobian = transform.jacobian(grid).numpy()
    roughness = np.log(jacobian[brain.voxels > 0].clip(1e-3)).std()
    return cases.mean_dice(truth.voxels, found), float(roughness), float(jacobian.min())


def _two_people(table: Table, a: int, b: int) -> None:
    table.begin(f"Deformable, NIREP na0{b} to na0{a}")
    fixed, moving = cases.nirep(a)[0], cases.nirep(b)[0]

    def judge(transform: voxkiln.Transform) -> str:
        return "Dice {:.3f}, sd log J {:.2f}, J > {:.2f} ".format(
            *overlap_and_roughness(transform, a, b)
        )

    table.ours(
        "Python", _ours(fixed, moving, transform="deformable", preset="inter-subject"), judge
    )
    if table.has_peer("picsl_greedy"):
        table.peer("greedy", lambda: _greedy(fixed, moving), judge, repeats=False)
    if table.has_peer("fireants"):
        _fireants(table, fixed, moving, judge)


def run(table: Table) -> None:
    shapes = [(256, 256), (128, 256, 256)]
    for shape in [*shapes, (384, 512, 512)] if table.is_large else shapes:
        _known_motion(table, "Rigid", cases.rigid_pair(shape), "rigid")
    for shape in shapes:
        _known_motion(table, "Known smooth warp", cases.warped_pair(shape), "deformable")
    if scans.SEGMENTATIONS.exists():
        for a, b in itertools.permutations((1, 2, 3), 2) if table.is_large else [(1, 2)]:
            _two_people(table, a, b)
