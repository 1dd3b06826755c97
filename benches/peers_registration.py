"""elastix, greedy, SimpleITK and FireANTs. Each one's result is judged as a SimpleITK transform."""

from __future__ import annotations

import importlib
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import scans
from contest import CORES, Arena, Peer, row_of, silenced
from measure import ONCE
from scans import Array, Scan
from table import MM_SLACK, Row

_ELASTIX = """
(Registration "MultiResolutionRegistration") (Optimizer "AdaptiveStochasticGradientDescent")
(FixedImagePyramid "FixedRecursiveImagePyramid") (MovingImagePyramid "MovingRecursiveImagePyramid")
(Interpolator "LinearInterpolator") (NumberOfResolutions 4) (UseDirectionCosines "true")
(ImageSampler "RandomCoordinate") (NumberOfSpatialSamples 4096) (NewSamplesEveryIteration "true")
(AutomaticScalesEstimation "true") (WriteResultImage "false") (DefaultOutputPrecision 12)
"""
_ELASTIX_MODELS = {
    "rigid": '(Transform "EulerTransform") (Metric "AdvancedMeanSquares") '
    "(MaximumNumberOfIterations 250)",
    "one person": '(Transform "BSplineTransform") (Metric "AdvancedMeanSquares") '
    "(FinalGridSpacingInPhysicalUnits 32) (MaximumNumberOfIterations 500)",
    "two people": '(Transform "BSplineTransform") (Metric "AdvancedNormalizedCorrelation") '
    "(FinalGridSpacingInPhysicalUnits 12) (MaximumNumberOfIterations 250) "
    '(ASGDParameterEstimationMethod "DisplacementDistribution")',
}
# From the quickest to the most accurate.
_GREEDY = {
    "rigid": [f"-a -dof 6 -ia-identity -m SSD -jitter 0 -n 100x50x{last}" for last in (0, 10)],
    "one person": ["-m SSD -s 16mm 1mm -e 0.5 -n 100x50x20"],
    "two people": ["-m NCC 2x2x2 -s 1.732vox 0.5vox -n 100x100x50x10"],
}
# Shrink factors, with the iterations at each.
_DEMONS = {"one person": {4: 60, 2: 30, 1: 10}, "two people": {8: 60, 4: 60, 2: 30}}
_FIREANTS = {4: 200, 2: 100, 1: 25}


def _sitk() -> Any:
    return importlib.import_module("SimpleITK")


@dataclass(frozen=True)
class Contest:
    fixed: Scan
    moving: Scan
    is_rigid: bool
    two_people: bool
    judge: Callable[[Any], float]

    def peers(self, is_large: bool) -> list[Peer]:
        """greedy and SimpleITK would take minutes over a large pair."""
        peers = [Peer("elastix", "elastix SimpleITK", self._elastix)]
        if not is_large:
            own = self._simpleitk_rigid if self.is_rigid else self._simpleitk_demons
            peers += [
                Peer("greedy", "picsl_greedy", self._greedy),
                Peer("SimpleITK", "SimpleITK", own),
            ]
        if not self.is_rigid:
            peers.append(Peer("FireANTs", "fireants", self._fireants, "a GPU"))
        return peers

    def files(self, folder: Path) -> list[Path]:
        paths = {folder / "fixed.mha": self.fixed, folder / "moving.mha": self.moving}
        return [path if path.exists() else scan.save(path) for path, scan in paths.items()]

    @property
    def _model(self) -> str:
        return "rigid" if self.is_rigid else "two people" if self.two_people else "one person"

    @property
    def _axes(self) -> int:
        return self.fixed.voxels.ndim

    def _images(self) -> list[Any]:
        return [s.like(s.voxels.astype("f4")).simpleitk() for s in (self.fixed, self.moving)]

    def _rigid_transform(self) -> Any:
        return getattr(_sitk(), f"Euler{self._axes}DTransform")()

    def _elastix(self, arena: Arena, _: float) -> Row:
        parameters, model = arena.folder / "elastix.txt", _ELASTIX_MODELS[self._model]
        parameters.write_text((_ELASTIX + model).replace(") (", ")\n(") + "\n")
        fixed, moving = self.files(arena.folder)
        timing = arena.clock.processes(
            [
                "elastix",
                "-f",
                fixed,
                "-m",
                moving,
                "-p",
                parameters,
                "-out",
                arena.folder,
                "-threads",
                CORES,
            ]
        )
        saved = (arena.folder / "TransformParameters.0.txt").read_text()

        def numbers(name: str) -> list[float]:
            return [float(word) for word in re.findall(rf"\({name} (.*?)\)", saved)[0].split()]

        if self.is_rigid:
            transform = self._rigid_transform()
            transform.SetCenter(numbers("CenterOfRotationPoint"))
        else:
            transform = _sitk().BSplineTransform(self._axes)
            grid = [*numbers("GridSize"), *numbers("GridOrigin"), *numbers("GridSpacing")]
            rows = np.reshape(numbers("GridDirection"), (self._axes, -1)).T
            transform.SetFixedParameters([*grid, *rows.ravel().tolist()])
        transform.SetParameters(numbers("TransformParameters"))
        return row_of("elastix", "process", timing, self.judge(transform), model)

    def _greedy(self, arena: Arena, ours: float) -> Row:
        for settings in _GREEDY[self._model]:
            with silenced():
                row = self._greedy_with(settings, arena)
            if row.accuracy <= ours + MM_SLACK:
                break
        return row

    def _greedy_with(self, settings: str, arena: Arena) -> Row:
        make = getattr(importlib.import_module("picsl_greedy"), f"Greedy{self._axes}D")
        fixed, moving = self._images()

        def run() -> Any:
            greedy = make()
            greedy.execute(
                f"-V 0 -threads {CORES} -i f m {settings} -o w", f=fixed, m=moving, w=None
            )
            return greedy["w"]

        timing = arena.clock.function(run)
        if self.is_rigid:
            to_lps = np.diag([-1, -1, 1, 1][: self._axes + 1])
            matrix = to_lps @ timing.result @ to_lps
            transform = _sitk().AffineTransform(
                matrix[:-1, :-1].ravel().tolist(), matrix[:-1, -1].tolist()
            )
        else:
            transform = _field_transform(timing.result)
        return row_of("greedy", "host", timing, self.judge(transform), settings)

    def _simpleitk_rigid(self, arena: Arena, _: float) -> Row:
        sitk, images = _sitk(), self._images()
        share = min(1, 100_000 / self.fixed.voxels.size)

        def run() -> Any:
            method = sitk.ImageRegistrationMethod()
            method.SetMetricAsMeanSquares()
            method.SetMetricSamplingStrategy(method.RANDOM)
            method.SetMetricSamplingPercentagePerLevel([min(1, share * n) for n in (8, 2, 1)], 1)
            method.SetMetricUseFixedImageGradientFilter(False)
            method.SetMetricUseMovingImageGradientFilter(False)
            method.SetOptimizerAsRegularStepGradientDescent(2, 1e-3, 100, 0.5, 1e-8)
            method.SetOptimizerScalesFromPhysicalShift()
            method.SetShrinkFactorsPerLevel([4, 2, 1])
            method.SetSmoothingSigmasPerLevel([2, 1, 0])
            method.SetInitialTransform(self._rigid_transform())
            return method.Execute(*images)

        timing = arena.clock.function(run)
        settings = "mean squares on random samples, regular steps, 3 levels"
        return row_of("SimpleITK", "host", timing, self.judge(timing.result), settings)

    def _simpleitk_demons(self, arena: Arena, _: float) -> Row:
        sitk, (fixed, moving) = _sitk(), self._images()

        def run() -> Any:
            matched = sitk.HistogramMatching(moving, fixed, 256, 7) if self.two_people else moving
            demons, field = sitk.FastSymmetricForcesDemonsRegistrationFilter(), None
            demons.SetStandardDeviations(1.0 if self.two_people else 2.0)
            for shrink, iterations in _DEMONS[self._model].items():
                level = [sitk.BinShrink(one, [shrink] * self._axes) for one in (fixed, matched)]
                demons.SetNumberOfIterations(iterations)
                start: list[Any] = (
                    []
                    if field is None
                    else [sitk.Resample(field, level[0], useNearestNeighborExtrapolator=True)]
                )
                field = demons.Execute(*level, *start)
            return field

        timing = arena.clock.function(run)
        accuracy = self.judge(_field_transform(timing.result))
        return row_of(
            "SimpleITK", "host", timing, accuracy, f"symmetric demons, {_DEMONS[self._model]}"
        )

    def _fireants(self, arena: Arena, _: float) -> Row:
        """Its images are on the device before the clock starts, and its result stays there."""
        torch, io = importlib.import_module("torch"), importlib.import_module("fireants.io")
        greedy = importlib.import_module("fireants.registration.greedy").GreedyRegistration
        logging.disable(logging.INFO)  # Its import has turned on every library's log.
        device = "cuda" if arena.on_gpu else "cpu"
        batches = [io.BatchedImages([io.Image(one, device=device)]) for one in self._images()]
        smoothing = {} if self.two_people else {"smooth_grad_sigma": 6.0, "smooth_warp_sigma": 1.0}

        def run() -> Any:
            levels = list(_FIREANTS), list(_FIREANTS.values())
            registration = greedy(
                *levels, *batches, cc_kernel_size=5, progress_bar=False, **smoothing
            )
            registration.optimize()
            coordinates = registration.get_warped_coordinates(*batches).detach()
            getattr(torch, device).synchronize()
            return coordinates

        if arena.on_gpu:
            torch.cuda.reset_peak_memory_stats()
        with silenced():
            first = ONCE.function(run)
            # On a GPU, a long first run is mostly CUDA's start.
            timing = (
                replace(first, seconds=arena.clock.function(run).seconds) if arena.on_gpu else first
            )
        # They run from -1 to 1 over the moving image, with x first.
        shares = (timing.result[0].cpu().numpy()[..., ::-1] + 1) / 2
        there = self.moving.world(shares * np.subtract(self.moving.voxels.shape, 1))
        accuracy = self.judge(self._moves_to(there))
        row = row_of("FireANTs", "resident", timing, accuracy, f"greedy, {_FIREANTS}, on {device}")
        row.device_bytes = torch.cuda.max_memory_allocated() if arena.on_gpu else None
        return row

    def _moves_to(self, there: Array) -> Any:
        here = scans.mapped(self.fixed.matrix, np.moveaxis(np.indices(there.shape[:-1]), 0, -1))
        field = _sitk().GetImageFromArray(there - here, isVector=True)
        field.CopyInformation(self.fixed.simpleitk())
        return _field_transform(field)


def _field_transform(field: Any) -> Any:
    return _sitk().DisplacementFieldTransform(_sitk().Cast(field, _sitk().sitkVectorFloat64))
