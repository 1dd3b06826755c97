"""Times contenders, and prints one row for each."""

from __future__ import annotations

import importlib.util
import json
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import voxkiln
from scans import Scan

T = TypeVar("T")
# A contender is repeated until it has had this many seconds, or this many runs.
ENOUGH_SECONDS, ENOUGH_RUNS = 3.0, 10
PROFILED_KERNELS = 5


def installed(*names: str) -> bool:
    """Whether each of these programs or Python modules is at hand."""
    return all(shutil.which(name) or importlib.util.find_spec(name) for name in names)


def timed(job: Callable[[], T], repeats: bool = True) -> tuple[T, float, float]:
    """The result, the first run's seconds, and the quickest run's."""
    seconds: list[float] = []
    while True:
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
        if not repeats or len(seconds) == ENOUGH_RUNS or sum(seconds[1:]) > ENOUGH_SECONDS:
            return result, seconds[0], min(seconds)


def process(*words: object) -> str:
    """Runs a program, and returns what it prints."""
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@dataclass
class Table:
    device: voxkiln.Device
    #: The same device with timestamps, which would slow the timed runs.
    profiled: voxkiln.Device
    scratch: Path
    with_peers: bool
    is_large: bool
    rows: list[dict[str, Any]] = field(default_factory=list)
    case: str = ""

    def begin(self, case: str) -> None:
        self.case = case
        print(f"\n{case}", flush=True)

    def has_peer(self, *names: str) -> bool:
        return self.with_peers and installed(*names)

    def add(self, who: str, seconds: float, accuracy: str = "", **details: Any) -> None:
        self.rows.append(
            {"case": self.case, "who": who, "seconds": seconds, "accuracy": accuracy, **details}
        )
        extra = (
            f"first call {details['first_seconds']:.3g} s, {details['peak_bytes'] / 1e6:.0f} MB"
            if details
            else ""
        )
        print(f"  {who:46}{seconds:10.4f} s  {accuracy:32}{extra}", flush=True)

    def ours(
        self,
        who: str,
        prepare: Callable[[voxkiln.Device], Callable[[], T]],
        judge: Callable[[T], str],
    ) -> None:
        """Times the job that `prepare` makes for a device, and then profiles it."""
        self.device.take_memory_usage()
        result, first, best = timed(prepare(self.device))
        peak, accuracy = self.device.take_memory_usage()[1], judge(result)
        job = prepare(self.profiled)
        for _ in range(1 + (best < ENOUGH_SECONDS)):
            self.profiled.take_profile()
            job()
        kernels = self.profiled.take_profile()
        self.add(
            f"voxkiln, {who}",
            best,
            accuracy,
            first_seconds=first,
            peak_bytes=peak,
            kernels=[vars(k) for k in kernels],
        )
        times = (f"{k.name} {1e3 * k.seconds:.3g} ms" for k in kernels[:PROFILED_KERNELS])
        print(f"      {', '.join(times)}", flush=True)

    def peer(
        self, who: str, job: Callable[[], T], judge: Callable[[T], str], repeats: bool = True
    ) -> None:
        result, _, best = timed(job, repeats)
        self.add(who, best, judge(result))

    def command(self, *words: object, judge: Callable[[], str], repeats: bool = True) -> None:
        """Times the command as a whole, and by its own clock, which is that of a C++ host."""
        if shutil.which("voxkiln"):
            index = self.device.info.index
            printed, _, best = timed(
                lambda: process("voxkiln", *words, "--json", "--device", index), repeats
            )
            self.add("voxkiln, C++ host, first call", json.loads(printed)["seconds"])
            self.add("voxkiln, command, whole process", best, judge())

    def file(self, name: str, scan: Scan) -> Path:
        return scan.save(self.scratch / f"{name}.mha")


def image(scan: Scan, device: voxkiln.Device | None = None) -> voxkiln.Image:
    return voxkiln.Image(scan.voxels, scan.matrix, device=device)
