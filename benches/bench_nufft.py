"""The NUFFT beside cuFINUFFT, FINUFFT, ducc, BART, SigPy and PyNUFFT, and reconstruction."""

from __future__ import annotations

import functools
import importlib
import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import kspace
import voxkiln
from scans import Array
from table import Table, process, timed

TOLERANCE = 1e-3
# Errors are measured on this many samples.
CHECKED = 300
# The slow peers run only up to this many samples. PyNUFFT needs 11 GB for them.
SLOW_PEERS_LIMIT = 2_200_000


@dataclass
class Problem:
    trajectory: Array
    #: With the coils in front.
    images: Array

    def __post_init__(self) -> None:
        self.shape, self.points = (
            self.images.shape[1:],
            self.trajectory.reshape(-1, self.images.ndim - 1),
        )
        self.samples = kspace.noise((len(self.images), len(self.points)), 1)
        self.radians = (self.points * (2 * np.pi / np.array(self.shape))).astype(np.float32)
        self._checked = np.random.default_rng(0).integers(len(self.points), size=CHECKED)
        self._truth = kspace.direct_sum(self.points[self._checked], self.images[0])

    def error(self, forward: Array) -> float:
        """Against the direct sum, after the best scale, as each peer has its own."""
        found = forward.reshape(-1)[self._checked].astype(np.complex128)
        return kspace.relative_error(
            found * np.vdot(found, self._truth) / np.vdot(found, found), self._truth
        )

    def judge(self, forward: Array) -> str:
        return f"error {self.error(forward):.1e}"


def _resident(problem: Problem, part: str, device: voxkiln.Device) -> Callable[[], voxkiln.Buffer]:
    given = (problem.points, problem.images, problem.samples, problem.images, problem.samples)
    points, images, samples, adjoint, forward = (
        voxkiln.Buffer(array, device=device) for array in given
    )
    nufft = voxkiln.Nufft(points, problem.shape, tolerance=TOLERANCE)
    nufft.forward(images, forward)

    def job() -> voxkiln.Buffer:
        if part == "plan":
            voxkiln.Nufft(points, problem.shape, tolerance=TOLERANCE)
        elif part == "forward":
            nufft.forward(images, forward)
        else:
            nufft.adjoint(samples, adjoint)
        return forward

    return job


def _from_host(problem: Problem, device: voxkiln.Device) -> Callable[[], Array]:
    def job() -> Array:
        nufft = voxkiln.Nufft(problem.points, problem.shape, tolerance=TOLERANCE, device=device)
        nufft.adjoint(problem.samples)
        return nufft.forward(problem.images)

    return job


def _three_rows(table: Table, who: str, seconds: list[float], error: float) -> None:
    for part, time in zip(("plan", "forward", "adjoint"), seconds, strict=True):
        table.add(f"{who}, {part}", time, f"error {error:.1e}")


def _flatiron(table: Table, problem: Problem, name: str, ours: float) -> None:
    """FINUFFT or cuFINUFFT, at the quickest of its settings that is as accurate as we are."""
    library, on_gpu = importlib.import_module(name), name == "cufinufft"
    arrays: Any = importlib.import_module("cupy") if on_gpu else np
    wait = arrays.cuda.runtime.deviceSynchronize if on_gpu else lambda: None
    points = [arrays.asarray(axis.copy()) for axis in problem.radians.T]
    images, samples = arrays.asarray(problem.images), arrays.asarray(problem.samples)

    def plan(kind: int, settings: dict[str, Any]) -> Any:
        made = library.Plan(
            kind,
            problem.shape,
            len(images),
            isign=-1 if kind == 2 else 1,
            dtype="complex64",
            **settings,
        )
        made.setpts(*points)
        return made, wait()

    def execute(made: Any, source: Any, target: Any) -> None:
        made.execute(source, out=target)
        wait()

    results = []
    methods = [{"gpu_method": method} for method in (1, 2, 3)] if on_gpu else [{}]
    for method, sigma, eps in itertools.product(methods, (2.0, 1.25), (3e-3, 1e-3, 3e-4, 1e-4)):
        settings, forward, adjoint = (
            {"eps": eps, "upsampfac": sigma, **method},
            samples.copy(),
            images.copy(),
        )
        try:
            (made, _), _, planning = timed(functools.partial(plan, 2, settings), on_gpu)
            steps = (made, images, forward), (plan(1, settings)[0], samples, adjoint)
            seconds = [timed(functools.partial(execute, *step), on_gpu)[2] for step in steps]
        except RuntimeError:
            continue  # Not every method has every width.
        results.append((problem.error(forward.get() if on_gpu else forward), [planning, *seconds]))
    accurate = [result for result in results if result[0] <= 1.2 * ours] or [min(results)]
    forward_time, adjoint_time = (min(result[1][part] for result in accurate) for part in (1, 2))
    error, (planning, *_) = min(accurate, key=lambda result: result[1][1])
    _three_rows(
        table, "cuFINUFFT" if on_gpu else "FINUFFT", [planning, forward_time, adjoint_time], error
    )


def _ducc(table: Table, problem: Problem) -> None:
    import ducc0

    settings = {"grid_shape": problem.shape, "epsilon": TOLERANCE, "nthreads": os.cpu_count()}
    plan, _, planning = timed(
        lambda: ducc0.nufft.plan(nu2u=False, coord=problem.radians, **settings)
    )
    forward, _, forward_time = timed(
        lambda: [plan.u2nu(forward=True, grid=one) for one in problem.images]
    )
    adjoint_time = timed(lambda: [plan.nu2u(forward=False, points=one) for one in problem.samples])[
        2
    ]
    _three_rows(table, "ducc", [planning, forward_time, adjoint_time], problem.error(forward[0]))


def _slow_peers(table: Table, problem: Problem) -> None:
    """Each row is the plan and one forward transform."""
    image, folder = problem.images[0], table.scratch
    files = (
        kspace.write_trajectory(folder / "traj", problem.trajectory),
        kspace.write_cfl(folder / "in", image),
    )

    def judge_file(_: object = None) -> str:
        return problem.judge(kspace.read_cfl(folder / "out"))

    table.command("nufft", *files, "-o", folder / "out", judge=judge_file)
    if table.has_peer("bart"):
        table.peer(
            "BART, whole process",
            lambda: process("bart", "nufft", *files, folder / "out"),
            judge_file,
            False,
        )
    if table.has_peer("sigpy"):
        import sigpy

        sigpy.nufft(image, problem.points[:9], 1.5, 5)  # The first call compiles.
        table.peer(
            "SigPy, forward",
            lambda: sigpy.nufft(image, problem.points, 1.5, 5),
            problem.judge,
            False,
        )
    if table.has_peer("pynufft"):
        import pynufft

        def run() -> Array:
            operator = pynufft.NUFFT()
            operator.plan(
                problem.radians,
                problem.shape,
                tuple(2 * n for n in problem.shape),
                (4,) * image.ndim,
            )
            return np.asarray(operator.forward(image))

        table.peer("PyNUFFT, plan and forward", run, problem.judge, False)


def _operator(
    table: Table, name: str, shape: tuple[int, ...], trajectory: Array, coils: int
) -> None:
    problem = Problem(trajectory, kspace.noise((coils, *shape), 0))
    table.begin(
        f"NUFFT, {'x'.join(map(str, shape))}, {len(problem.points)} {name} samples, {coils} coils"
    )
    for part in "plan", "forward", "adjoint":
        table.ours(
            f"{part}, resident",
            functools.partial(_resident, problem, part),
            lambda y: problem.judge(y.numpy()),
        )
    table.ours(
        "Python, all three with transfers", functools.partial(_from_host, problem), problem.judge
    )
    ours = problem.error(_from_host(problem, table.device)())
    for library in "cufinufft", "finufft":
        if table.has_peer(library):
            _flatiron(table, problem, library, ours)
    if table.has_peer("ducc0"):
        _ducc(table, problem)
    if name == "radial" and coils == 1 and len(problem.points) <= SLOW_PEERS_LIMIT:
        _slow_peers(table, problem)


def _reconstruction(table: Table, side: int, spokes: int) -> None:
    truth = kspace.shepp_logan(side)
    trajectory = kspace.radial(truth.shape, spokes, side)
    table.begin(f"Reconstruction, Shepp-Logan {side}x{side}x{side}, {spokes * side} radial samples")
    data = voxkiln.Nufft(trajectory, truth.shape, tolerance=1e-5, device=table.device).forward(
        truth
    )

    def prepare(options: dict[str, Any], device: voxkiln.Device) -> Callable[[], Array]:
        return lambda: (
            voxkiln.reconstruct(trajectory, data, truth.shape, device=device, **options)
            .image()
            .numpy()
        )

    tv = {"method": "tv", "iterations": 200, "tolerance": 1e-12}
    for who, options in (
        ("gridding", {"method": "gridding"}),
        ("CG", {}),
        ("200 GBPDNA iterations", tv),
    ):
        table.ours(
            f"Python, {who}",
            functools.partial(prepare, options),
            lambda x: f"error {kspace.relative_error(x, truth):.3f}",
        )


def run(table: Table) -> None:
    plane, volume = (256, 256), (256,) * 3 if table.is_large else (128,) * 3
    spokes = 19_532 if table.is_large else 16_384
    for coils in 1, 8:
        _operator(table, "radial", plane, kspace.radial(plane, 402, 512), coils)
        _operator(table, "spiral", plane, kspace.spiral(plane, 24, 4096), coils)
        if coils == 1 or table.is_large:
            _operator(table, "radial", volume, kspace.radial(volume, spokes, volume[0]), coils)
            _operator(table, "spiral", volume, kspace.spiral(volume, 8, 2048), coils)
    _reconstruction(table, *((256, spokes) if table.is_large else (64, 1500)))
