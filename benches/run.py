"""Times Voxkiln's jobs through C, Python and the command, beside whichever peers are installed."""

from __future__ import annotations

import argparse
import datetime
import re
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

import bench_nufft
import bench_reconstruction
import bench_registration
import bench_segmentation
import scans
import targets
import text
import voxkiln
import ways
from contest import CORES, Arena, Case, Peer, Problem, installed
from measure import Clock
from table import COMMAND, JOBS, SIZES, Machine, Result, Table

CASES = {
    "rigid": bench_registration.rigid,
    "deformable": bench_registration.deformable,
    "fill": bench_segmentation.fill,
    "level-set": bench_segmentation.level_set,
    "nufft": bench_nufft.nufft,
    "reconstruction": bench_reconstruction.reconstruction,
}
ON_REQUEST = ("cuFINUFFT", "FireANTs", "PyNUFFT", "SigPy", "torchkbnufft")
FAILED = "failed"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", choices=JOBS, nargs="+", default=list(JOBS), help="these jobs")
    add("--size", choices=SIZES, nargs="+", help="default: all but extra; with --sweep, usual")
    add("--case", default="", help="only cases whose name holds this")
    add("--no-peers", action="store_true", help="none but those of --peer")
    add("--peer", choices=ON_REQUEST, nargs="+", default=[], help="these too, even on a CPU")
    add("--sweep", action="store_true", help="time each size of workgroup through C instead")
    add("--seconds", type=float, default=1, help="for each contender's repeats; default: 1")
    add("--json", type=Path, help="put the results in this file, which keeps its other cases")
    arguments = parser.parse_args()
    arguments.size = arguments.size or (["usual"] if arguments.sweep else SIZES[:-1])
    if not installed("voxkiln-driver"):
        parser.error("voxkiln-driver is not on the PATH; scripts/bench builds it and puts it there")
    return arguments


def open_table(path: Path | None) -> Table:
    """It is saved at once, so that a path that cannot be written is found before the work."""
    device = voxkiln.Device()
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    info, processor = device.info, names[0] if names else "unnamed processor"
    machine = Machine(info.name, info.driver, info.kind != "software", processor, CORES)
    table = Table.load(path) if path and path.exists() else Table(machine, 0)
    if table.machine != machine:
        sys.exit(f"{path} holds another machine's figures: {table.machine}. Name a new file.")
    table.bandwidth = device.measure_bandwidth()
    if path:
        table.save(path)
    return table


def is_invited(peer: Peer, arguments: argparse.Namespace, on_gpu: bool) -> bool:
    is_usual = peer.usual_on == "any device" or (peer.usual_on == "a GPU" and on_gpu)
    return peer.name in arguments.peer or (is_usual and not arguments.no_peers)


def compete(
    problem: Problem, arena: Arena, result: Result, peers: list[Peer], bandwidth: float
) -> None:
    ways.drivers(problem, arena, result)
    ours = result.rows[0]
    if result.size == "small":
        result.start_seconds = ways.starts(arena)
    ways.profile(arena, result, bandwidth)
    if problem.command and shutil.which("voxkiln") and installed("SimpleITK"):
        result.rows.append(ways.command(problem, arena))
    elif problem.command:
        result.absent[COMMAND] = "not installed"
    for peer in peers:
        if not installed(peer.needs):
            result.absent[peer.name] = "not installed"
            continue
        try:
            result.rows.append(peer.run(arena, ours.accuracy))
        except Exception as error:  # One peer's fault must not lose a long run.
            traceback.print_exc()
            result.absent[peer.name] = f"{FAILED}: {error}"


def measure(job: str, case: Case, table: Table, arguments: argparse.Namespace) -> Result:
    problem, on_gpu = case.make(), table.machine.is_gpu
    result = Result(job, case.size, case.name, problem.measure, datetime.date.today().isoformat())
    with tempfile.TemporaryDirectory() as folder:
        arena = Arena(Path(folder), Clock(arguments.seconds), on_gpu)
        problem.task.save(arena.folder)
        if arguments.sweep:
            ways.sweep(problem, arena, result)
        else:
            peers = [peer for peer in problem.peers if is_invited(peer, arguments, on_gpu)]
            compete(problem, arena, result, peers, table.bandwidth)
    return result


def show(result: Result, is_sweep: bool) -> None:
    print(text.aligned(text.sweep([result]) if is_sweep else [text.ROW_HEADS, *text.rows(result)]))
    for who, reason in result.absent.items():
        print(f"  {who}: {reason}")
    if result.kernels:
        waits = (
            text.duration(wait) or "none"
            for wait in (result.longest_submission, result.longest_cancel)
        )
        print(
            "  {} submissions; the longest {}; the longest wait for a cancel {}".format(
                result.submissions, *waits
            )
        )
        print(f"\n{text.aligned([text.KERNEL_HEADS, *text.kernels(result)])}")


def main() -> None:
    arguments = parse()
    table = open_table(arguments.json)
    on_gpu = table.machine.is_gpu
    chosen = [
        (job, case)
        for job in arguments.only
        for case in CASES[job](on_gpu)
        if case.size in arguments.size and arguments.case in case.name
    ]
    if not chosen:
        sys.exit("No case has that job, size and name.")
    print(text.hardware(table.machine), f"A copy on it moves {table.bandwidth / 1e9:.3g} GB/s.")
    if not scans.SEGMENTATIONS.exists():
        print("VOXKILN_DATA does not name the folder of real scans, so their cases are left out.")
    failed = set()
    for job, case in chosen:
        print(f"\n{JOBS[job]}, {case.size}: {case.name}", flush=True)
        start = time.perf_counter()
        try:
            result = measure(job, case, table, arguments)
        except Exception:  # Nor must one case's fault lose the cases after it.
            traceback.print_exc()
            failed.add(f"{job}, {case.name}")
            continue
        table.put(result, arguments.sweep)
        if arguments.json:
            table.save(arguments.json)
        show(result, arguments.sweep)
        print(f"  The case took {time.perf_counter() - start:.0f} s.", flush=True)
        failed |= {who for who, reason in result.absent.items() if reason.startswith(FAILED)}
    if not arguments.sweep:
        print(f"\nTargets\n{text.aligned(targets.lines(table, on_gpu))}")
    if failed:
        sys.exit(f"These failed: {'; '.join(sorted(failed))}")


if __name__ == "__main__":
    main()
