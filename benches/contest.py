"""What each job's module gives the benchmark: cases, each with a problem and its peers."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.util
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from measure import Clock, Timing
from table import Measure, Row, Span
from task import Task

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Arena:
    """Where one case runs."""

    folder: Path
    clock: Clock
    on_gpu: bool


@dataclass(frozen=True)
class Peer:
    name: str
    #: Programs or Python modules, with spaces between them.
    needs: str
    #: Takes our own accuracy, which the peer may tune itself to.
    run: Callable[[Arena, float], Row]
    #: Where it runs without being asked for.
    usual_on: Literal["any device", "a GPU", "request"] = "any device"


@dataclass(frozen=True)
class Problem:
    task: Task
    measure: Measure
    #: The accuracy of the results that a driver has saved in a folder.
    judge: Callable[[Path], float]
    #: Writes the command's inputs in a folder. Returns its lines, and the judge of their outputs.
    command: Callable[[Path], tuple[list[list[object]], Callable[[], float]]] | None
    peers: Sequence[Peer] = ()


@dataclass(frozen=True)
class Case:
    size: str
    name: str
    make: Callable[[], Problem]


def installed(names: str) -> bool:
    return all(shutil.which(name) or importlib.util.find_spec(name) for name in names.split())


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """For a peer whose compiled code prints."""
    kept = {stream: os.dup(stream) for stream in (1, 2)}
    with open(os.devnull, "w") as nowhere:
        for stream in kept:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        for stream, copy in kept.items():
            os.dup2(copy, stream)
            os.close(copy)


def row_of(who: str, span: Span, timing: Timing[Any], accuracy: float, settings: str = "") -> Row:
    figures = timing.seconds, accuracy, timing.first_seconds, timing.host_bytes
    return Row(who, span, *figures, settings=settings)


def sides(shape: Sequence[int]) -> str:
    """With x first, as in "256x256x128"."""
    return "x".join(map(str, shape[::-1]))
