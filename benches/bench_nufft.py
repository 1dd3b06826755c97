"""The cases of the NUFFT: one forward and one adjoint transform, with a plan that is kept."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

import kspace
import peers_nufft
from contest import Case, Problem, sides
from scans import Array
from task import Task

TOLERANCE = 1e-3
Pattern = Callable[[Sequence[int], int, int], Array]
PATTERNS: dict[str, Pattern] = {
    "radial": kspace.radial,
    "spiral": kspace.spiral,
    "random": kspace.scattered,
    "stack-of-stars": kspace.stack_of_stars,
}


def title(shape: Sequence[int], pattern: str, counts: tuple[int, int], coils: int) -> str:
    planes = shape[0] if len(shape) == 3 and pattern in ("spiral", "stack-of-stars") else 1
    samples = f"{planes * counts[0] * counts[1] / 1e6:.2g}M {pattern} samples"
    return f"{sides(shape)}, {samples}" + (f", {coils} coils" if coils > 1 else "")


def size_option(shape: Sequence[int]) -> list[object]:
    return ["--size", sides(shape).replace("x", ",")]


def _problem(contest: peers_nufft.Contest, is_large: bool) -> Problem:
    arrays = {"points": contest.points, "images": contest.images, "samples": contest.samples}

    def judge(folder: Path) -> float:
        names = "forward", "adjoint"
        return contest.error(*(np.fromfile(folder / f"{name}.out", np.complex64) for name in names))

    def command(folder: Path) -> tuple[list[list[object]], Callable[[], float]]:
        trajectory, images, samples = contest.files(folder)
        both, found = ["nufft", "--tolerance", TOLERANCE, trajectory], [folder / "y", folder / "x"]
        lines = [
            [*both, images, "-o", found[0]],
            [*both, samples, "--adjoint", *size_option(contest.shape), "-o", found[1]],
        ]
        return lines, lambda: contest.error(*map(kspace.read_cfl, found))

    task = Task("nufft", {"shape": contest.shape, "tolerance": [TOLERANCE]}, arrays)
    return Problem(task, "error", judge, command, contest.peers(is_large))


def _case(
    size: str, shape: tuple[int, ...], pattern: str, counts: tuple[int, int], coils: int = 1
) -> Case:
    def make() -> Problem:
        contest = peers_nufft.Contest(PATTERNS[pattern](shape, *counts), shape, coils)
        return _problem(contest, size == "large")

    return Case(size, title(shape, pattern, counts, coils), make)


USUAL = _case("usual", (128, 128, 128), "radial", (16_384, 128))
LARGE = _case("large", (256, 256, 256), "radial", (19_532, 256))
#: The 3D cases that every device runs.
VOLUMES = (
    USUAL,
    _case("untuned", (75, 101, 97), "random", (1000, 500)),
    _case("untuned", (44, 160, 160), "stack-of-stars", (89, 320)),
    LARGE,
)


def nufft(on_gpu: bool) -> Iterator[Case]:
    yield _case("small", (256, 256), "radial", (402, 512))
    yield _case("usual", (256, 256), "radial", (402, 512), coils=8)
    yield _case("untuned", (193, 255), "spiral", (24, 4096), coils=3)
    yield from VOLUMES
    if on_gpu:
        yield _case("large", (256, 256, 256), "spiral", (8, 2048), coils=8)
        yield _case("large", (512, 512, 512), "radial", (39_064, 512))
