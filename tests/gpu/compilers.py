"""Has Mesa's GPU drivers compile pipelines, each on a shim in place of its kernel driver."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from modules import Pipeline
from toolchain import BUILT, LIBRARIES, UNPACKED, ToolError, run_unpacked

Statistics = Mapping[str, float]

# With fewer resident warps, a GPU has nothing to run while one waits for memory.
LEAST_OCCUPANCY = 0.25
# A user's first call waits for each of its pipelines.
MOST_SECONDS = 0.5
# Other processes also lengthen our CPU time, through the caches, so a slow pipeline has more tries.
TIMING_TRIES = 4
# They cannot lengthen it by this factor.
HOPELESS = 3

AMPERE_WARPS = 48
# RADV counts in waves of 32 lanes, of which a SIMD holds 16, so wider waves count more than once.
RDNA3_WAVES, RDNA3_LANES = 16, 32
M1_THREADS = 1024


@dataclass(frozen=True)
class Compiled:
    registers: float
    spills: float
    scratch_bytes: float
    occupancy: float
    seconds: float


@dataclass(frozen=True)
class Compiler:
    name: str
    driver: str
    shim: str
    #: Those that choose the GPU that the shim plays.
    variables: Mapping[str, str]
    #: The driver's names for its registers, spills and scratch memory.
    keys: tuple[str, str, str]
    occupancy: Callable[[Statistics], float]
    least_occupancy: float = 0
    most_seconds: float = float("inf")

    def compile(self, pipelines: Sequence[Pipeline]) -> list[Compiled]:
        shim = LIBRARIES / f"lib{self.shim}_noop_drm_shim.so"
        variables = {
            "VK_DRIVER_FILES": str(UNPACKED / f"share/vulkan/icd.d/{self.driver}_icd.json"),
            "VK_LOADER_LAYERS_DISABLE": "~all~",
            "MESA_SHADER_CACHE_DISABLE": "true",
            **self.variables,
        }
        requests = "".join(map(_request, pipelines))
        run = run_unpacked(BUILT / "compile", given=requests, variables=variables, preload=shim)
        lines = run.stdout.splitlines()
        if run.returncode != 0 or len(lines) != len(pipelines):
            at = pipelines[min(len(lines), len(pipelines) - 1)]
            raise ToolError(f"{self.name} ended with status {run.returncode} at {at}: {run.stderr}")
        return [self._read(json.loads(line)) for line in lines]

    def timed_again(self, pipeline: Pipeline, compiled: Compiled) -> Compiled:
        """With the least of a few times, if it was too slow and might not be."""
        for _ in range(TIMING_TRIES - 1):
            if self.most_seconds < compiled.seconds < HOPELESS * self.most_seconds:
                seconds = min(compiled.seconds, self.compile([pipeline])[0].seconds)
                compiled = replace(compiled, seconds=seconds)
        return compiled

    def faults(self, compiled: Compiled) -> list[str]:
        checks = [
            (compiled.spills > 0, f"{compiled.spills} spills"),
            (compiled.scratch_bytes > 0, f"{compiled.scratch_bytes} bytes of scratch memory"),
            (compiled.occupancy < self.least_occupancy, f"occupancy of {compiled.occupancy:.0%}"),
            (compiled.seconds > self.most_seconds, f"{compiled.seconds:.2f} s to compile"),
        ]
        return [fault for fails, fault in checks if fails]

    def _read(self, statistics: Statistics) -> Compiled:
        try:
            registers, spills, scratch = (statistics[key] for key in self.keys)
            occupancy = self.occupancy(statistics)
        except KeyError as key:
            raise ToolError(f"{self.name} has no statistic {key}") from None
        return Compiled(registers, spills, scratch, occupancy, statistics["Seconds"])


def _request(pipeline: Pipeline) -> str:
    path = json.dumps(str(pipeline.module.path), ensure_ascii=False)
    return " ".join([path, *(f"{id} {value}" for id, value in pipeline.constants)]) + "\n"


NVK = Compiler(
    "NVK",
    driver="nouveau",
    shim="nouveau",
    variables={"NOUVEAU_CHIPSET": "172"},  # GA102, an Ampere
    keys=("Number of GPRs", "Spills to memory", "SLM size"),
    occupancy=lambda of: of["Max warps/SM"] / AMPERE_WARPS,
    least_occupancy=LEAST_OCCUPANCY,
    most_seconds=MOST_SECONDS,
)
RDNA3 = Compiler(
    "RDNA3",
    driver="radeon",
    shim="amdgpu",
    variables={"AMDGPU_GPU_ID": "navi33"},
    keys=("VGPRs", "Spilled VGPRs", "Scratch size"),
    occupancy=lambda of: of["Subgroups per SIMD"] * RDNA3_LANES / of["Subgroup size"] / RDNA3_WAVES,
    least_occupancy=LEAST_OCCUPANCY,
)
M1 = Compiler(
    "M1",
    driver="asahi",
    shim="asahi",
    variables={},
    keys=("GPRs", "Spills", "Scratch"),
    occupancy=lambda of: of["Threads"] / M1_THREADS,
)
COMPILERS = (NVK, RDNA3, M1)
