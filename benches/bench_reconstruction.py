"""The cases of reconstruction, beside BART's `pics`. The error is against the phantom."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

import kspace
import voxkiln
from bench_nufft import PATTERNS, TOLERANCE, size_option, title
from contest import Arena, Case, Peer, Problem, row_of
from scans import Array
from table import Row
from task import Task

# So small that every iteration runs.
STOP = 1e-12
# CG-SENSE has the true maps and no weights, so that BART can take the very same steps. Total
# variation has our defaults, and no peer with the same constraint.
ITERATIONS = {"cg": 10, "tv": 200}
_NAMES = {"cg": "CG-SENSE", "tv": "Total variation"}


def _problem(method: str, trajectory: Array, shape: tuple[int, ...], coils: int) -> Problem:
    truth, iterations = kspace.shepp_logan(shape), ITERATIONS[method]
    maps = kspace.coil_maps(shape, coils) if coils > 1 else np.ones((1, *shape), np.complex64)
    samples = voxkiln.Nufft(trajectory, shape, tolerance=1e-5).forward(maps * truth)
    given = (
        {"maps": maps, "weights": np.ones(samples.shape[1:], np.float32)} if method == "cg" else {}
    )

    def error(image: Array) -> float:
        return kspace.relative_error(image.reshape(shape), truth)

    def files(folder: Path) -> list[Path]:
        for name, array in given.items():
            layout = (coils, *(1, *shape)[-3:]) if name == "maps" else (*array.shape, 1)
            kspace.write_cfl(folder / name, array.reshape(layout))
        data = kspace.write_cfl(folder / "samples", samples[..., None])
        return [kspace.write_trajectory(folder / "traj", trajectory), data]

    def command(folder: Path) -> tuple[list[list[object]], Callable[[], float]]:
        options = {"method": method, "iterations": iterations, "stop": STOP}
        words = [
            f"--{name}={value}"
            for name, value in (options | {n: folder / n for n in given}).items()
        ]
        line = ["recon", *files(folder), *size_option(shape), *words, "-o", folder / "x"]
        return [line], lambda: error(kspace.read_cfl(folder / "x"))

    def bart(arena: Arena, _: float) -> Row:
        words, found = ["pics", "-w", 1, "-i", iterations], arena.folder / "bart_x"
        timing = arena.clock.processes(
            ["bart", *words, "-t", *files(arena.folder), arena.folder / "maps", found]
        )
        return row_of(
            "BART", "process", timing, error(kspace.read_cfl(found)), " ".join(map(str, words))
        )

    numbers = {"method": method, "iterations": iterations, "stop": STOP, "tolerance": TOLERANCE}
    settings: dict[str, Iterable[object]] = {name: [value] for name, value in numbers.items()}
    arrays = {"points": trajectory, "samples": samples, **given}
    # BART's origin for an odd size is not ours.
    has_peer = method == "cg" and all(side % 2 == 0 for side in shape)
    return Problem(
        Task("reconstruction", settings | {"shape": shape}, arrays),
        "error",
        lambda folder: error(np.fromfile(folder / "image.out", np.complex64)),
        command,
        [Peer("BART", "bart", bart)] if has_peer else [],
    )


def _case(
    size: str,
    method: str,
    shape: tuple[int, ...],
    pattern: str,
    counts: tuple[int, int],
    coils: int = 1,
) -> Case:
    name = (
        f"{_NAMES[method]}, {ITERATIONS[method]} iterations, {title(shape, pattern, counts, coils)}"
    )
    return Case(
        size, name, lambda: _problem(method, PATTERNS[pattern](shape, *counts), shape, coils)
    )


LARGE_TV = _case("large", "tv", (256, 256, 256), "radial", (19_532, 256))


def reconstruction(on_gpu: bool) -> Iterator[Case]:
    yield _case("small", "cg", (256, 256), "radial", (201, 512))
    yield _case("usual", "cg", (256, 256), "radial", (101, 512), coils=8)
    yield _case("usual" if on_gpu else "extra", "tv", (64, 64, 64), "radial", (1500, 64))
    yield _case("untuned", "tv", (157, 191), "spiral", (12, 2048))
    yield _case("untuned", "cg", (22, 90, 90), "stack-of-stars", (55, 180), coils=3)
    if on_gpu:
        yield LARGE_TV
        yield _case("large", "cg", (256, 256, 256), "radial", (19_532, 256), coils=8)
    else:
        yield _case("large", "cg", (128, 128, 128), "radial", (8192, 128))
