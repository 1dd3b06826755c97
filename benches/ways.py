"""Measures Voxkiln itself: through C and Python by turns, through the command, and by kernel."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import voxkiln
from contest import Arena, Problem, row_of
from driver import Driver
from measure import MemoryWatch
from table import COMMAND, PYTHON, C, Kernel, Result, Row

_PROGRAMS = {
    C: ["voxkiln-driver"],
    PYTHON: [sys.executable, str(Path(__file__).with_name("driver.py"))],
}
_TRANSFERS = ("upload", "download")
WORKGROUPS = (64, 128, 256, 512, 1024)
# New processes that time a start.
STARTS = 3
# A kernel is hot from this share of its job's kernel time.
HOT = 0.05


class _Process:
    """A driver that has opened its device and made its first run."""

    def __init__(self, who: str, process: subprocess.Popen[str]) -> None:
        self._who, self._process = who, process
        self._listen()
        watch = MemoryWatch(process.pid)
        self.opening = self._ask("open")["open"]
        self._first = self._ask("run")
        self._host_bytes, self._device_bytes = watch.rise(), int(self._first.pop("device_bytes"))
        self.first_seconds = sum(self._first.values())
        self._later: list[dict[str, float]] = []

    def run(self) -> float:
        """The seconds from host memory to host memory, without a plan that a host would keep."""
        phases = self._ask("run")
        del phases["device_bytes"]
        self._later.append(phases)
        return _total(phases, "plan")

    def row(self, problem: Problem, folder: Path) -> Row:
        for stale in folder.glob("*.out"):
            stale.unlink()
        self._ask("save")
        quickest = {phase: min(run[phase] for run in self._later) for phase in self._first}
        return Row(
            self._who,
            "host",
            min(_total(run, "plan") for run in self._later),
            problem.judge(folder),
            self.first_seconds,
            self._host_bytes,
            self._device_bytes,
            {"open": self.opening, **quickest},
            min(_total(run, "plan", *_TRANSFERS) for run in self._later),
        )

    def _ask(self, order: str) -> dict[str, float]:
        print(order, file=self._process.stdin, flush=True)
        return self._listen()

    def _listen(self) -> dict[str, float]:
        line = self._process.stdout.readline() if self._process.stdout else ""
        if not line:
            raise RuntimeError(f"{self._who}: its driver ended with status {self._process.wait()}")
        words = line.split()
        return dict(zip(words[::2], map(float, words[1::2]), strict=True))


def _total(phases: dict[str, float], *left_out: str) -> float:
    return sum(seconds for phase, seconds in phases.items() if phase not in left_out)


@contextlib.contextmanager
def _started(who: str, folder: Path, **variables: str) -> Iterator[_Process]:
    pipe, words = subprocess.PIPE, [*_PROGRAMS[who], str(folder)]
    with subprocess.Popen(
        words, stdin=pipe, stdout=pipe, text=True, env=os.environ | variables
    ) as process:
        yield _Process(who, process)


def drivers(problem: Problem, arena: Arena, result: Result) -> None:
    """C and Python take turns to go first, so that a drift in the machine's speed cancels."""
    # Python's overhead is judged on the usual cases, which takes more pairs.
    is_usual = result.size == "usual"
    clock = arena.clock.scaled(3 if is_usual else 1)
    with _started(C, arena.folder) as c, _started(PYTHON, arena.folder) as python:
        least_pairs = (6 if c.first_seconds < 5 * arena.clock.seconds else 2) if is_usual else 1
        times = [0.0]  # For the first runs, which are over.
        while len(times) <= least_pairs or clock.wants_more(times):
            seconds = {one: one.run() for one in ((c, python) if len(times) % 2 else (python, c))}
            times.append(seconds[c])
            result.python_ratios.append(seconds[python] / seconds[c])
        result.rows += [one.row(problem, arena.folder) for one in (c, python)]


def starts(arena: Arena) -> list[float]:
    """After `drivers`, which leaves the caches warm."""
    seconds = []
    for _ in range(min(STARTS, arena.clock.most_runs)):
        with _started(C, arena.folder) as c:
            seconds.append(c.opening + c.first_seconds)
    return seconds


def command(problem: Problem, arena: Arena) -> Row:
    assert problem.command
    lines, judge = problem.command(arena.folder)
    timing = arena.clock.processes(*(["voxkiln", *line] for line in lines))
    return row_of(COMMAND, "process", timing, judge())


def profile(arena: Arena, result: Result, bandwidth: float) -> None:
    """From a run of its own, as timestamps slow a job. A short job first warms up."""
    driver = Driver(arena.folder)
    driver.device = voxkiln.Device(profile=True)
    for _ in range(1 + arena.clock.wants_more([result.rows[0].seconds])):
        driver.silences = []
        driver.obey("run")
        profile = driver.device.take_profile()
        result.submissions, result.longest_submission = driver.device.take_submissions()
        result.longest_cancel = max(driver.silences, default=None)
    total = sum(kernel.seconds for kernel in profile)
    result.kernels = [
        Kernel(
            k.name,
            k.calls,
            k.seconds,
            k.bytes,
            k.seconds / total,
            k.bytes / k.seconds / bandwidth or None,
        )
        for k in profile
        if k.seconds >= HOT * total
    ]


def sweep(problem: Problem, arena: Arena, result: Result) -> None:
    """Through C, with each size of workgroup."""
    for size in WORKGROUPS:
        with _started(C, arena.folder, VOXKILN_WORKGROUP=str(size)) as c:
            times = [0.0]
            while arena.clock.wants_more(times):
                times.append(c.run())
            row = c.row(problem, arena.folder)
        row.settings = f"workgroup {size}"
        result.rows.append(row)
