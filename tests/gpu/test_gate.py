"""Each of the gate's checks fails on a kernel that deserves it, and a broken tool is no pass."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from compilers import NVK, Compiler
from metal import metal_fault
from modules import Module, Pipeline
from toolchain import UNPACKED, ToolError, run_unpacked
from verdict import judge

# The ids of faulty.comp's constants.
LIVE, INDEXED, SHARED, UNROLLED = range(4)


def build(folder: Path, *macros: str) -> Module:
    source, path = Path(__file__).with_name("faulty.comp"), folder / "faulty.spv"
    options = ["--target-env", "vulkan1.2", *(f"-D{macro}" for macro in macros)]
    run_unpacked(UNPACKED / "bin/glslang", *options, source, "-o", path).check_returncode()
    return Module("faulty", path)


def faults(module: Module, on_gpu: list[Pipeline], on_cpu: list[Pipeline]) -> list[str]:
    with ThreadPoolExecutor() as pool:
        return judge([module], on_gpu, on_cpu, pool).faults


def test_a_sound_kernel_passes(tmp_path: Path) -> None:
    module = build(tmp_path)
    assert faults(module, [Pipeline(module)], []) == []


@pytest.mark.parametrize(
    ("constant", "fault", "compilers"),
    [
        ((LIVE, 280), "spills", ["NVK", "RDNA3", "M1"]),
        ((INDEXED, 1024), "scratch", ["NVK", "RDNA3", "M1"]),
        ((LIVE, 200), "occupancy", ["NVK"]),
        ((SHARED, 8192), "occupancy", ["RDNA3"]),
    ],
)
def test_one_bad_pipeline_fails_its_kernel(
    tmp_path: Path, constant: tuple[int, int], fault: str, compilers: list[str]
) -> None:
    module = build(tmp_path)
    found = faults(module, [Pipeline(module), Pipeline(module, (constant,))], [])
    for compiler in compilers:
        assert any(f" on {compiler}: " in line and fault in line for line in found), found


def test_a_slow_pipeline_fails_and_a_slow_moment_does_not(tmp_path: Path) -> None:
    module = build(tmp_path)
    quick, slow = NVK.compile([Pipeline(module), Pipeline(module, ((UNROLLED, 100),))])
    assert any("to compile" in fault for fault in NVK.faults(slow))
    disturbed = replace(quick, seconds=1.2 * NVK.most_seconds)
    assert NVK.faults(disturbed)
    assert not NVK.faults(NVK.timed_again(Pipeline(module), disturbed))


@pytest.mark.parametrize("macro", ["NAME=new", "COMPONENT_ATOMIC"])
def test_bad_metal_fails_even_a_kernel_of_the_cpu(tmp_path: Path, macro: str) -> None:
    module = build(tmp_path, macro)
    [fault] = faults(module, [], [Pipeline(module)])
    assert fault.startswith("faulty in Metal")


def test_a_kernel_in_no_job_fails(tmp_path: Path) -> None:
    module = build(tmp_path)
    [fault] = faults(module, [], [])
    assert fault.startswith("faulty is in no job")
    assert faults(module, [], [Pipeline(module)]) == []


@pytest.mark.parametrize(
    "broken",
    [
        replace(NVK, shim="absent"),
        replace(NVK, driver="absent"),
        replace(NVK, keys=("Number of GPRs", "absent", "SLM size")),
    ],
)
def test_a_broken_compiler_is_an_error(tmp_path: Path, broken: Compiler) -> None:
    with pytest.raises(ToolError):
        broken.compile([Pipeline(build(tmp_path))])


def test_a_module_that_cannot_be_read_is_an_error(tmp_path: Path) -> None:
    module = Module("absent", tmp_path / "absent.spv")
    with pytest.raises(ToolError):
        NVK.compile([Pipeline(module)])
    with pytest.raises(ToolError):
        metal_fault(module)
