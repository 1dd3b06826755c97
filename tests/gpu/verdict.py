"""Compiles pipelines and translates modules, and says what is wrong with each kernel."""

from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import dataclass

from compilers import COMPILERS, Compiled, Compiler
from metal import metal_fault
from modules import Module, Pipeline

# Pipelines for one start of a driver: enough to pay for it, and few enough to keep the cores even.
BATCH = 32

#: What one compiler made of each pipeline of one kernel.
Results = dict[Pipeline, Compiled]


@dataclass(frozen=True)
class Verdict:
    #: For each kernel, the results of each of `COMPILERS`.
    results: dict[str, list[Results]]
    faults: list[str]


def judge(
    modules: Collection[Module],
    on_gpu: Collection[Pipeline],
    on_cpu: Collection[Pipeline],
    pool: Executor,
) -> Verdict:
    """`on_gpu` and `on_cpu` are the pipelines of the two kernel shapes."""
    pipelines = sorted(on_gpu)
    batches = [pipelines[first : first + BATCH] for first in range(0, len(pipelines), BATCH)]
    compiling = [pool.map(compiler.compile, batches) for compiler in COMPILERS]
    metal_faults = list(pool.map(metal_fault, modules))

    results: dict[str, list[Results]] = defaultdict(lambda: [{} for _ in COMPILERS])
    for column, compiler in enumerate(COMPILERS):
        compiled = (one for batch in compiling[column] for one in batch)
        for pipeline, one in zip(pipelines, compiled, strict=True):
            results[pipeline.module.kernel][column][pipeline] = compiler.timed_again(pipeline, one)

    used = {pipeline.module.kernel for pipeline in (*on_gpu, *on_cpu)}
    unused = sorted({module.kernel for module in modules} - used)
    faults = [f"{kernel} is in no job of tests/gpu/jobs.py" for kernel in unused]
    for row in results.values():
        for compiler, own in zip(COMPILERS, row, strict=True):
            faults += _compiler_faults(compiler, own)
    for module, fault in zip(modules, metal_faults, strict=True):
        if fault:
            faults.append(f"{module.kernel} in Metal: {fault}")
    return Verdict(dict(results), list(dict.fromkeys(faults)))


def worst(compiler: Compiler, results: Results) -> Pipeline:
    def badness(pipeline: Pipeline) -> tuple[float, ...]:
        one = results[pipeline]
        faults = len(compiler.faults(one))
        return faults, one.spills, one.scratch_bytes, -one.occupancy, one.registers, one.seconds

    return max(results, key=badness)


def _compiler_faults(compiler: Compiler, results: Results) -> list[str]:
    failing = sum(bool(compiler.faults(one)) for one in results.values())
    if not failing:
        return []
    pipeline = worst(compiler, results)
    faults = ", ".join(compiler.faults(results[pipeline]))
    return [f"{pipeline} on {compiler.name}: {faults} ({failing} of {len(results)} pipelines fail)"]
