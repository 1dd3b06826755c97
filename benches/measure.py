"""The time and peak memory of a function or of whole processes."""

from __future__ import annotations

import ctypes
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Timing(Generic[T]):
    result: T
    first_seconds: float
    #: The quickest run's.
    seconds: float
    host_bytes: int


class MemoryWatch:
    """How far a process's resident memory has risen since this was made."""

    def __init__(self, process: int | str = "self") -> None:
        self._folder = Path(f"/proc/{process}")
        reset_the_peak = "5"
        (self._folder / "clear_refs").write_text(reset_the_peak)
        self._before = self._peak()

    def rise(self) -> int:
        return max(self._peak() - self._before, 0)

    def _peak(self) -> int:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", (self._folder / "status").read_text())[0])


@dataclass(frozen=True)
class Clock:
    """Repeats a contender until it has had `seconds`, or `most_runs`."""

    seconds: float
    most_runs: int = 30

    def wants_more(self, times: Sequence[float]) -> bool:
        """A first run that is far past the allowance has little warming up in it."""
        is_long = sum(times[:1]) > 3 * self.seconds
        return not is_long and len(times) < self.most_runs and sum(times[1:]) <= self.seconds

    def scaled(self, factor: float) -> Clock:
        return Clock(factor * self.seconds, self.most_runs)

    def function(self, job: Callable[[], T]) -> Timing[T]:
        ctypes.CDLL(None).malloc_trim(0)  # Or freed memory would hide the job's.
        watch, rise = MemoryWatch(), 0
        times: list[float] = []
        while self.wants_more(times):
            start = time.perf_counter()
            result = job()
            times.append(time.perf_counter() - start)
            rise = rise or watch.rise()
        return Timing(result, times[0], min(times), rise)

    def processes(self, *lines: Sequence[object]) -> Timing[None]:
        """One run is each of these command lines in turn."""
        times: list[float] = []
        while self.wants_more(times):
            seconds, peaks = zip(*map(_whole_process, lines), strict=True)
            times.append(sum(seconds))
        return Timing(None, times[0], min(times), max(peaks))


ONCE = Clock(0, 1)


def _whole_process(words: Sequence[object]) -> tuple[float, int]:
    parent = [sys.executable, "-S", str(Path(__file__).with_name("whole_process.py"))]
    done = subprocess.run([*parent, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{words[0]} failed: {done.stderr[-1000:]}")
    seconds, peak = done.stdout.split()
    return float(seconds), int(peak)
