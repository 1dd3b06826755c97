"""ducc, FINUFFT, cuFINUFFT, BART, torchkbnufft, SigPy and PyNUFFT, and the judge of them all."""

from __future__ import annotations

import functools
import importlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import kspace
from contest import CORES, Arena, Peer, row_of
from measure import ONCE, Clock
from peers_cuda import Cuda
from scans import Array
from table import ERROR_SLACK, Row

# Errors are measured on this many samples, and on this many voxels along each axis in 2D and 3D.
CHECKED_SAMPLES, CHECKED_SIDE = 300, {2: 32, 3: 8}
# From the quickest to the most accurate.
_EPSILONS = (3e-3, 1.5e-3, 1e-3, 5e-4, 2e-4, 1e-4, 3e-5)
_WIDTHS = (3, 4, 5, 6, 7)
FORWARD, ADJOINT = DIRECTIONS = ("forward", "adjoint")

#: Makes a plan for one direction and one setting, and returns what executes it.
Planner = Callable[[str, dict[str, Any]], Callable[[], Any]]


@dataclass(frozen=True)
class _Trial:
    setting: dict[str, Any]
    error: float
    seconds: float
    plan_seconds: float
    #: The plan with the first execution.
    first_seconds: float
    host_bytes: int
    device_bytes: int | None


def _on_host(array: Any) -> Array:
    """From NumPy, CuPy or PyTorch."""
    return np.asarray(
        array.get() if hasattr(array, "get") else array.cpu() if hasattr(array, "cpu") else array
    )


class Contest:
    """Noise to transform both ways, and parts of the first coil's results by the direct sum."""

    def __init__(self, trajectory: Array, shape: tuple[int, ...], coils: int) -> None:
        self.trajectory, self.shape = trajectory, shape
        self.points = trajectory.reshape(-1, len(shape))
        self.images = kspace.noise((coils, *shape), 0)
        self.samples = kspace.noise((coils, len(self.points)), 1)
        self._radians = (self.points * (2 * np.pi / np.array(shape))).astype(np.float32)
        random, count = np.random.default_rng(0), CHECKED_SIDE[len(shape)]
        some = random.integers(len(self.points), size=CHECKED_SAMPLES)
        along = [((np.arange(count) + random.random(count)) * n / count).astype(int) for n in shape]
        self._checked = {FORWARD: some, ADJOINT: np.ravel_multi_index(np.ix_(*along), shape)}
        self._truth = {
            FORWARD: kspace.direct_sum(self.points[some], self.images[0]),
            ADJOINT: kspace.direct_adjoint(self.points, self.samples[0], shape, along),
        }

    def error(self, forward: Array, adjoint: Array) -> float:
        """The greater of the two directions'."""
        return max(self._error(FORWARD, forward), self._error(ADJOINT, adjoint))

    def files(self, folder: Path) -> tuple[Path, Path, Path]:
        coils = len(self.images)
        return (
            kspace.write_trajectory(folder / "traj", self.trajectory),
            kspace.write_cfl(folder / "images", self.images.reshape(coils, *(1, *self.shape)[-3:])),
            kspace.write_cfl(
                folder / "samples", self.samples.reshape(coils, *self.trajectory.shape[:2], 1)
            ),
        )

    def peers(self, is_large: bool) -> list[Peer]:
        peers = [
            Peer("ducc", "ducc0", self._ducc),
            Peer("FINUFFT", "finufft", functools.partial(self._flatiron, "FINUFFT")),
            Peer("cuFINUFFT", "cufinufft", functools.partial(self._flatiron, "cuFINUFFT"), "a GPU"),
            Peer("torchkbnufft", "torchkbnufft", self._torchkbnufft, "a GPU"),
            Peer("SigPy", "sigpy", self._sigpy, "a GPU"),
        ]
        if not is_large:  # PyNUFFT would need 25 GB, and BART a minute.
            peers.append(Peer("PyNUFFT", "pynufft", self._pynufft, "request"))
            # BART's origin for an odd size is not the others'.
            if all(side % 2 == 0 for side in self.shape):
                peers.append(Peer("BART", "bart", self._bart))
        return peers

    def _error(self, direction: str, result: Array) -> float:
        return kspace.scaled_error(result.ravel()[self._checked[direction]], self._truth[direction])

    def _trial(
        self,
        direction: str,
        setting: dict[str, Any],
        planner: Planner,
        cuda: Cuda,
        clock: Clock,
        bound: float,
    ) -> _Trial | None:
        """Nothing, if the error is past the bound."""
        plan = cuda.waiting(functools.partial(planner, direction, setting))

        def start() -> tuple[Callable[[], Any], Any]:
            execute = cuda.waiting(plan())
            return execute, execute()

        held = cuda.watch_memory()
        first = ONCE.function(start)
        execute, result = first.result
        error, device_bytes = self._error(direction, _on_host(result)), held()
        if not error <= bound:
            return None
        seconds = clock.function(execute).seconds, clock.function(plan).seconds
        return _Trial(setting, error, *seconds, first.seconds, first.host_bytes, device_bytes)

    def _tuned(
        self,
        who: str,
        planner: Planner,
        ladders: Sequence[Sequence[dict[str, Any]]],
        cuda: Cuda,
        arena: Arena,
        ours: float,
    ) -> Row:
        """Each direction takes the quickest of the ladders' first settings that are as accurate."""
        clock, best, refusals = arena.clock.scaled(1 / (2 * len(ladders))), {}, []
        for direction in DIRECTIONS:
            trials = []
            for ladder in ladders:
                for setting in ladder:
                    try:
                        trial = self._trial(
                            direction, setting, planner, cuda, clock, ERROR_SLACK * ours
                        )
                    except (RuntimeError, MemoryError) as refusal:
                        refusals.append(str(refusal))  # Not every method has every width.
                        continue
                    if trial:
                        trials.append(trial)
                        break
            if not trials:
                raise RuntimeError(
                    f"no setting's {direction} is as accurate; {set(refusals) or 'none refused'}"
                )
            best[direction] = min(trials, key=lambda trial: trial.seconds)
        both = best.values()
        return Row(
            who,
            "resident" if cuda.is_used else "host",
            sum(trial.seconds for trial in both),
            max(trial.error for trial in both),
            sum(trial.first_seconds for trial in both),
            max(trial.host_bytes for trial in both),
            max(trial.device_bytes or 0 for trial in both) or None,
            {
                "plan": max(trial.plan_seconds for trial in both),
                **{name: trial.seconds for name, trial in best.items()},
            },
            settings="; ".join(f"{name} {trial.setting}" for name, trial in best.items()),
        )

    def _ducc(self, arena: Arena, ours: float) -> Row:
        """It chooses its own oversampling."""
        ducc = importlib.import_module("ducc0")
        samples, images = np.empty_like(self.samples), np.empty_like(self.images)

        def planner(direction: str, setting: dict[str, Any]) -> Callable[[], Any]:
            plan = ducc.nufft.plan(
                nu2u=direction == ADJOINT,
                coord=self._radians,
                grid_shape=self.shape,
                nthreads=CORES,
                **setting,
            )
            if direction == FORWARD:
                return lambda: plan.u2nu(forward=True, grid=self.images, out=samples)
            return lambda: plan.nu2u(forward=False, points=self.samples, out=images)

        ladder = [{"epsilon": epsilon} for epsilon in _EPSILONS]
        return self._tuned("ducc", planner, [ladder], Cuda(False), arena, ours)

    def _flatiron(self, who: str, arena: Arena, ours: float) -> Row:
        """FINUFFT and cuFINUFFT share their interface."""
        cuda, library = Cuda(who == "cuFINUFFT"), importlib.import_module(who.lower())
        points = [cuda.array(axis) for axis in self._radians.T]
        given = {FORWARD: cuda.array(self.images), ADJOINT: cuda.array(self.samples)}
        targets = {FORWARD: given[ADJOINT].copy(), ADJOINT: given[FORWARD].copy()}

        def planner(direction: str, setting: dict[str, Any]) -> Callable[[], Any]:
            kind, sign = (2, -1) if direction == FORWARD else (1, 1)
            plan = library.Plan(
                kind, self.shape, len(self.images), isign=sign, dtype="complex64", **setting
            )
            plan.setpts(*points)
            return lambda: plan.execute(given[direction], out=targets[direction])

        methods = (
            [{"gpu_method": m} for m in (1, 2, 3)]
            if cuda.is_used
            else [{"nthreads": CORES, "showwarn": 0}]
        )
        ladders = [
            [{"eps": epsilon, "upsampfac": sigma, **method} for epsilon in _EPSILONS]
            for method, sigma in itertools.product(methods, (2.0, 1.25))
        ]
        return self._tuned(who, planner, ladders, cuda, arena, ours)

    def _torchkbnufft(self, arena: Arena, ours: float) -> Row:
        torch, library = map(importlib.import_module, ("torch", "torchkbnufft"))
        device = "cuda" if arena.on_gpu else "cpu"
        arrays = self._radians.T.copy(), self.images[None], self.samples[None]
        points, images, samples = (torch.from_numpy(array).to(device) for array in arrays)

        def planner(direction: str, setting: dict[str, Any]) -> Callable[[], Any]:
            kind = library.KbNufft if direction == FORWARD else library.KbNufftAdjoint
            # Its default table alone has an error of 1e-3.
            operator = kind(self.shape, table_oversamp=1 << 14, **setting).to(device)
            return lambda: operator(images if direction == FORWARD else samples, points)

        ladder = [{"numpoints": width} for width in _WIDTHS]
        return self._tuned("torchkbnufft", planner, [ladder], Cuda(arena.on_gpu), arena, ours)

    def _sigpy(self, arena: Arena, ours: float) -> Row:
        sigpy, cuda = importlib.import_module("sigpy"), Cuda(arena.on_gpu)
        points, images, samples = map(cuda.array, (self.points, self.images, self.samples))

        def planner(direction: str, setting: dict[str, Any]) -> Callable[[], Any]:
            if direction == FORWARD:
                return lambda: sigpy.nufft(images, points, **setting)
            return lambda: sigpy.nufft_adjoint(samples, points, self.images.shape, **setting)

        ladders = [
            [{"oversamp": sigma, "width": width} for width in _WIDTHS] for sigma in (2, 1.25)
        ]
        return self._tuned("SigPy", planner, ladders, cuda, arena, ours)

    def _pynufft(self, arena: Arena, ours: float) -> Row:
        library = importlib.import_module("pynufft")

        def planner(direction: str, setting: dict[str, Any]) -> Callable[[], Any]:
            plan, grid = library.NUFFT(), tuple(2 * side for side in self.shape)
            plan.plan(self._radians, self.shape, grid, (setting["width"],) * len(grid))
            if direction == FORWARD:
                return lambda: [plan.forward(one) for one in self.images]
            return lambda: [plan.adjoint(one) for one in self.samples]

        ladder = [{"width": width} for width in _WIDTHS[1:]]
        return self._tuned("PyNUFFT", planner, [ladder], Cuda(False), arena, ours)

    def _bart(self, arena: Arena, _: float) -> Row:
        """It has no tolerance to set."""
        trajectory, images, samples = self.files(arena.folder)
        found = arena.folder / "bart_y", arena.folder / "bart_x"
        size = ":".join(map(str, [*self.shape[::-1], 1][:3]))
        timing = arena.clock.processes(
            ["bart", "nufft", trajectory, images, found[0]],
            ["bart", "nufft", "-a", "-d", size, trajectory, samples, found[1]],
        )
        return row_of("BART", "process", timing, self.error(*map(kspace.read_cfl, found)))
