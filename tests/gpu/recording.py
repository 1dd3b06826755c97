"""Runs the jobs on lavapipe, behind recorder.cpp, and gathers their pipelines."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import voxkiln
from jobs import JOBS
from modules import Module, Pipeline
from toolchain import BUILT, ToolError

_WORDS = ctypes.POINTER(ctypes.c_uint32)
_LISTENER = ctypes.CFUNCTYPE(None, _WORDS, ctypes.c_size_t, _WORDS, ctypes.c_size_t)
_LAVAPIPE = {
    # A wider lavapipe is not given the modules with 64-bit integers, which GPUs are.
    "LP_NATIVE_VECTOR_WIDTH": "256",
    # Optimising a kernel would take longer than it saves on such small cases.
    "GALLIVM_PERF": "nopt",
    "MESA_SHADER_CACHE_DIR": str(BUILT / "lavapipe-cache"),
    # The validation layer is below the recorder, and would miss the pipelines that it holds back.
    "VOXKILN_VALIDATE": "0",
}


def record(modules: list[Module], job: str, shapes: str, workgroup: int) -> set[Pipeline]:
    """The pipelines of a job. This sets the variables of its process."""
    os.environ.update(_LAVAPIPE, VOXKILN_KERNEL_SHAPES=shapes, VOXKILN_WORKGROUP=str(workgroup))
    # Once it is loaded, the library finds it under the real loader's name.
    recorder = ctypes.CDLL(str(BUILT / "recorder/libvulkan.so.1"))
    heard: list[tuple[bytes, list[int]]] = []

    def hear(code: Any, code_words: int, constants: Any, constant_words: int) -> None:
        heard.append((ctypes.string_at(code, 4 * code_words), constants[:constant_words]))

    @contextmanager
    def dry_run() -> Iterator[None]:
        recorder.set_runs_kernels(False)
        try:
            yield
        finally:
            recorder.set_runs_kernels(True)

    listener = _LISTENER(hear)
    recorder.set_listener(listener)
    try:
        JOBS[job](voxkiln.Device("llvmpipe"), dry_run)
    except voxkiln.Error as error:
        raise ToolError(f"{job} failed in {shapes} shapes of {workgroup}: {error}") from error

    by_code = {module.path.read_bytes(): module for module in modules}
    if not heard or any(code not in by_code for code, _ in heard):
        raise ToolError(f"the pipelines of {job} were not recorded, or are not from this build")
    return {
        Pipeline(by_code[code], tuple(sorted(zip(words[::2], words[1::2], strict=True))))
        for code, words in heard
    }
