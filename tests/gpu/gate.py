"""Fails if GPU compilers or Metal do badly with any kernel.

The status is 0 if all is well, 1 if a kernel fails, and 2 if a tool does.
"""

import argparse
import os
import sys
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

from compilers import COMPILERS, NVK
from jobs import JOBS
from modules import Module, Pipeline, built_modules
from recording import record
from toolchain import ToolError
from verdict import Results, judge, worst

# The sizes among which a device chooses, and the ids of the constants that follow from those.
WORKGROUP, OTHER_WORKGROUPS = 128, (64, 256)
SIZE_CONSTANTS = range(100, 104)
# Quick jobs that have each of those constants between them.
SIZING_JOBS = ("transforms", "ffts")
CORES = len(os.sched_getaffinity(0))


def record_all(
    modules: list[Module], shapes: str, workgroup: int, jobs: Iterable[str] = JOBS
) -> set[Pipeline]:
    with ProcessPoolExecutor(CORES) as pool:
        runs = [pool.submit(record, modules, job, shapes, workgroup) for job in jobs]
        return {pipeline for run in runs for pipeline in run.result()}


def record_for_gpu(modules: list[Module]) -> set[Pipeline]:
    """With each size of workgroup. Only the size's constants differ, so the jobs run once."""
    usual = record_all(modules, "gpu", WORKGROUP)
    pipelines = set(usual)
    for workgroup in OTHER_WORKGROUPS:
        sample = record_all(modules, "gpu", workgroup, SIZING_JOBS)
        sizes = {at: value for one in sample for at, value in one.constants if at in SIZE_CONSTANTS}
        if len(sizes) != len(SIZE_CONSTANTS):
            raise ToolError(f"{SIZING_JOBS} have only the size constants {sorted(sizes)}")
        for one in usual:
            resized = tuple((at, sizes.get(at, value)) for at, value in one.constants)
            pipelines.add(Pipeline(one.module, resized))
    return pipelines


def print_table(results: dict[str, list[Results]]) -> None:
    print("The worst pipeline of each kernel on each compiler, and its longest time on NVK")
    print(" " * 40 + "".join(f"{compiler.name:>28}" for compiler in COMPILERS))
    columns = f"{'regs':>8}{'spills':>7}{'scratch':>8}{'occ.':>5}" * len(COMPILERS)
    print(f"{'kernel':31}pipelines{columns}{'seconds':>9}")
    for kernel, row in results.items():
        line = f"{kernel:31}{len(row[0]):9}"
        for compiler, own in zip(COMPILERS, row, strict=True):
            one = own[worst(compiler, own)]
            line += f"{one.registers:8}{one.spills or '-':>7}{one.scratch_bytes or '-':>8}"
            line += f"{one.occupancy:5.0%}"
        print(f"{line}{max(one.seconds for one in row[COMPILERS.index(NVK)].values()):9.2f}")


def passes(parts: list[str]) -> bool:
    modules = built_modules()
    chosen = [module for module in modules if any(part in module.kernel for part in parts)]
    if not chosen:
        raise ToolError(f"no kernel has any of {parts} in its name")
    on_gpu = {one for one in record_for_gpu(modules) if one.module in chosen}
    missed = {module.kernel for module in chosen} - {one.module.kernel for one in on_gpu}
    on_cpu = record_all(modules, "cpu", WORKGROUP) if missed else set()
    with ThreadPoolExecutor(CORES) as pool:
        verdict = judge(chosen, on_gpu, on_cpu, pool)

    print_table(verdict.results)
    if cpu_only := missed & {one.module.kernel for one in on_cpu}:
        print(f"Only in the CPU's shapes, and so checked as Metal: {', '.join(sorted(cpu_only))}")
    for fault in verdict.faults:
        print(f"FAILED: {fault}")
    print(f"{len(verdict.faults)} faults in {len(on_gpu)} pipelines and {len(chosen)} modules")
    return not verdict.faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part", nargs="*", default=[""], help="check kernels with this in their name"
    )
    try:
        return 0 if passes(parser.parse_args().part) else 1
    except (ToolError, OSError, BrokenExecutor) as error:
        print(f"The kernels were not checked: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
