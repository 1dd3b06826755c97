"""What the benchmark measures, and its JSON file."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import voxkiln
from scans import Scan

JOBS = {
    "rigid": "Rigid registration",
    "deformable": "Deformable registration",
    "fill": "Fill",
    "level-set": "Level set",
    "nufft": "NUFFT, forward plus adjoint",
    "reconstruction": "Reconstruction",
}
SIZES = ("small", "usual", "untuned", "large", "extra")
C, PYTHON, COMMAND = OURS = ("Voxkiln, C", "Voxkiln, Python", "Voxkiln, command")

#: Dice, or an error: the mean distance in mm, or a relative one.
Measure = Literal["Dice", "mm", "error"]
#: What a time spans: a whole process with its files, host memory to host memory, or resident data.
Span = Literal["process", "host", "resident"]
# A peer is as accurate as we are if its error is at most this multiple of ours, or if it is within
# these amounts of Dice or mm, which no one could see.
ERROR_SLACK, DICE_SLACK, MM_SLACK = 1.25, 0.005, 0.01


@dataclass
class Row:
    who: str
    span: Span
    seconds: float
    accuracy: float
    first_seconds: float
    host_bytes: int
    device_bytes: int | None = None
    #: The quickest seconds of each part, and for our drivers those of opening the device.
    phases: dict[str, float] = field(default_factory=dict)
    #: For our drivers: `seconds` without the transfers.
    resident_seconds: float | None = None
    settings: str = ""


@dataclass
class Kernel:
    name: str
    calls: int
    seconds: float
    #: Zero where the traffic depends on the data.
    bytes: int
    share_of_job: float
    share_of_bandwidth: float | None


@dataclass
class Result:
    job: str
    size: str
    name: str
    measure: Measure
    date: str
    rows: list[Row] = field(default_factory=list)
    #: For each pair of neighbouring runs, Python's seconds over C's.
    python_ratios: list[float] = field(default_factory=list)
    #: From before the device opens to the first result, in new processes.
    start_seconds: list[float] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    #: How many there were in one run, and the longest one's seconds.
    submissions: int = 0
    longest_submission: float = 0
    #: The most seconds between two calls of a run's progress function.
    longest_cancel: float | None = None
    #: Why each of these contenders has no row.
    absent: dict[str, str] = field(default_factory=dict)

    def row(self, who: str) -> Row | None:
        return next((row for row in self.rows if row.who == who), None)

    def peers(self) -> list[Row]:
        return [row for row in self.rows if not row.who.startswith("Voxkiln")]

    def speedup(self, peer: Row) -> float | None:
        """The peer's seconds over ours for the same span."""
        ours = self.row(COMMAND if peer.span == "process" else C)
        seconds = ours and (ours.resident_seconds if peer.span == "resident" else ours.seconds)
        return peer.seconds / seconds if seconds else None

    def is_as_accurate(self, peer: Row) -> bool:
        ours = self.rows[0].accuracy
        if self.measure == "Dice":
            return peer.accuracy >= ours - DICE_SLACK
        return peer.accuracy <= max(ERROR_SLACK * ours, ours + MM_SLACK * (self.measure == "mm"))


@dataclass
class Machine:
    device: str
    driver: str
    is_gpu: bool
    processor: str
    cores: int


@dataclass
class Table:
    machine: Machine
    #: Bytes read and written in a second, by a copy on the device.
    bandwidth: float
    results: list[Result] = field(default_factory=list)
    #: Each has a row for each size of workgroup.
    sweeps: list[Result] = field(default_factory=list)

    @staticmethod
    def load(path: Path) -> Table:
        raw = json.loads(path.read_text())
        table = Table(Machine(**raw["machine"]), raw["bandwidth"])
        for kept, given in (table.results, raw["results"]), (table.sweeps, raw["sweeps"]):
            for one in given:
                rows, kernels = (
                    [Row(**r) for r in one["rows"]],
                    [Kernel(**k) for k in one["kernels"]],
                )
                kept.append(Result(**one | {"rows": rows, "kernels": kernels}))
        return table

    def save(self, path: Path) -> None:
        unfinished = path.with_name(f"{path.name}.part")
        unfinished.write_text(json.dumps(asdict(self), indent=1) + "\n")
        unfinished.replace(path)

    def put(self, result: Result, is_sweep: bool) -> None:
        """In place of any earlier result of its case."""
        kept = self.sweeps if is_sweep else self.results
        cases = {(one.job, one.name): one for one in [*kept, result]}.values()
        kept[:] = sorted(cases, key=lambda one: (list(JOBS).index(one.job), SIZES.index(one.size)))

    def find(self, job: str, name: str) -> Result | None:
        return next((one for one in self.results if (one.job, one.name) == (job, name)), None)


def image(scan: Scan, device: voxkiln.Device | None = None) -> voxkiln.Image:
    return voxkiln.Image(scan.voxels, scan.matrix, device=device)
