"""The speed targets, each beside what a table measures."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from bench_nufft import LARGE, USUAL, VOLUMES
from bench_reconstruction import LARGE_TV
from bench_registration import DEFORMABLE_TARGET, RIGID_TARGET
from bench_segmentation import FILL_TARGET, FLOOD_FILL, LEVEL_SET
from table import JOBS, C, Result, Table
from text import accuracy, duration, times

NOT_MEASURED = "not measured"
MOST_START_SECONDS, MOST_OVERHEAD, LEAST_SHARE_OF_BANDWIDTH = 0.5, 0.05, 0.7
MOST_WAIT = 0.2

#: The measurement in words, and whether it meets the target.
Finding = tuple[str, bool] | None


@dataclass(frozen=True)
class Target:
    subject: str
    demand: str
    on: Literal["lavapipe", "GPU", "both"]
    find: Callable[[Table], Finding]


def _against(
    job: str, name: str, who: str, least: float, planned: bool = False
) -> Callable[[Table], Finding]:
    """If `planned`, both times include the plan."""

    def find(table: Table) -> Finding:
        result = table.find(job, name)
        peer = result and result.row(who)
        ratio = result and peer and result.speedup(peer)
        if not (result and peer and ratio):
            return None
        rows, both = (result.rows[0], peer), [peer.seconds / ratio, peer.seconds]
        if planned:
            both = [seconds + row.phases["plan"] for seconds, row in zip(both, rows, strict=True)]
            ratio = both[1] / both[0]
        ours, theirs = (
            f"{duration(seconds)} ({accuracy(result.measure, row.accuracy)})"
            for seconds, row in zip(both, rows, strict=True)
        )
        pace = "fast" if ratio >= 1 else "slow"
        return f"{times(ratio)} as {pace}: {ours} against {theirs}", ratio >= least

    return find


def _within(job: str, name: str, most: float) -> Callable[[Table], Finding]:
    def find(table: Table) -> Finding:
        result = table.find(job, name)
        row = result and result.row(C)
        if not (row and row.resident_seconds):
            return None
        words = f"{duration(row.resident_seconds)} resident, {duration(row.seconds)} with transfers"
        return words, row.resident_seconds <= most

    return find


def _phase_within(phase: str, most: float) -> Callable[[Table], Finding]:
    def find(table: Table) -> Finding:
        result = table.find("nufft", LARGE.name)
        row = result and result.row(C)
        return (duration(row.phases[phase]), row.phases[phase] <= most) if row else None

    return find


def _of_size(table: Table, job: str, size: str) -> list[Result]:
    return [result for result in table.results if (result.job, result.size) == (job, size)]


def _start(job: str) -> Callable[[Table], Finding]:
    def find(table: Table) -> Finding:
        times = [
            seconds for result in _of_size(table, job, "small") for seconds in result.start_seconds
        ]
        if not times:
            return None
        return duration(statistics.median(times)), statistics.median(times) <= MOST_START_SECONDS

    return find


def _overhead(job: str) -> Callable[[Table], Finding]:
    """That of the job's worst usual case."""

    def find(table: Table) -> Finding:
        each = [one.python_ratios for one in _of_size(table, job, "usual") if one.python_ratios]
        if not each:
            return None
        ratios = max(each, key=statistics.median)
        middle, low, high = (pick(ratios) - 1 for pick in (statistics.median, min, max))
        words = f"{middle:+.1%}; {len(ratios)} pairs from {low:+.0%} to {high:+.0%}"
        return words, middle <= MOST_OVERHEAD

    return find


def _longest(member: str) -> Callable[[Table], Finding]:
    """Of any case."""

    def find(table: Table) -> Finding:
        cases = [(getattr(one, member) or 0, f"{one.job}, {one.name}") for one in table.results]
        seconds, name = max(cases, default=(0, ""))
        return (f"{duration(seconds)} at most ({name})", seconds <= MOST_WAIT) if seconds else None

    return find


def _streaming(table: Table) -> Finding:
    """Each hot kernel with counted bytes, in the case where it moves the most in a call."""
    counted = [k for result in table.results for k in result.kernels if k.share_of_bandwidth]
    counted.sort(key=lambda kernel: kernel.bytes / kernel.calls)
    shares = list({kernel.name: kernel.share_of_bandwidth or 0 for kernel in counted}.values())
    if not shares:
        return None
    good = sum(share >= LEAST_SHARE_OF_BANDWIDTH for share in shares)
    return (
        f"{good} of {len(shares)} hot kernels; {min(shares):.0%} to {max(shares):.0%}",
        good == len(shares),
    )


def _targets() -> Iterator[Target]:
    subject, case = f"Rigid, {RIGID_TARGET}", ("rigid", RIGID_TARGET)
    yield Target(subject, "≥ 2x elastix", "lavapipe", _against(*case, "elastix", 2))
    yield Target(subject, "≤ 15 ms", "GPU", _within(*case, 0.015))
    subject, case = "Deformable, a NIREP pair", ("deformable", DEFORMABLE_TARGET)
    yield Target(subject, "≥ 2x greedy", "lavapipe", _against(*case, "greedy", 2))
    yield Target(subject, "≤ 0.2 s", "GPU", _within(*case, 0.2))
    yield Target(subject, "≥ 2x FireANTs", "GPU", _against(*case, "FireANTs", 2))
    subject, case = "Fill, white matter", ("fill", FILL_TARGET)
    yield Target(subject, f"≥ 2x {LEVEL_SET}", "lavapipe", _against(*case, LEVEL_SET, 2))
    yield Target(subject, "≤ 15 ms", "GPU", _within(*case, 0.015))
    yield Target(subject, f"≥ 2x {FLOOD_FILL}", "GPU", _against(*case, FLOOD_FILL, 2))
    find = _within("level-set", FILL_TARGET, 0.15)
    yield Target("Level set, white matter", "≤ 150 ms", "GPU", find)
    for volume in VOLUMES:
        find = _against("nufft", volume.name, "ducc", 1 / 3, planned=True)
        yield Target(f"NUFFT, {volume.name}", "within 3x of ducc, with the plans", "lavapipe", find)
    for name in USUAL.name, LARGE.name:
        subject, case = f"NUFFT, {name}", ("nufft", name)
        yield Target(subject, "≥ 2x cuFINUFFT", "GPU", _against(*case, "cuFINUFFT", 2))
    yield Target(subject, "≤ 3.2 ms", "GPU", _within(*case, 0.0032))
    for phase, most in ("plan", 0.01), ("forward", 0.0012), ("adjoint", 0.002):
        yield Target(subject, f"{phase} ≤ {duration(most)}", "GPU", _phase_within(phase, most))
    yield Target(LARGE_TV.name, "≤ 1 s", "GPU", _within("reconstruction", LARGE_TV.name, 1))
    yield Target("Streaming kernels", "≥ 70% of copy bandwidth", "GPU", _streaming)
    yield Target("Every submission", "≤ 200 ms", "both", _longest("longest_submission"))
    yield Target("From a cancel to the return", "≤ 200 ms", "both", _longest("longest_cancel"))
    for job in JOBS:
        yield Target(f"Device start to a first small result, {job}", "≤ 0.5 s", "both", _start(job))
    for job in JOBS:
        yield Target(f"Python's overhead over C, {job}", "≤ 5%", "both", _overhead(job))


def lines(table: Table | None, for_gpu: bool) -> list[list[str]]:
    """One kind of device's targets, under a heading. Another kind's table measures none of them."""
    cells = [["Case", "Target", "Measured", "Met"]]
    for target in _targets():
        if target.on in ("both", "GPU" if for_gpu else "lavapipe"):
            found = target.find(table) if table and table.machine.is_gpu == for_gpu else None
            verdict = [found[0], "yes" if found[1] else "no"] if found else [NOT_MEASURED, ""]
            cells.append([target.subject, target.demand, *verdict])
    return cells
