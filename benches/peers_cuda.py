"""Arrays, waits and memory for a NUFFT peer: through CuPy on a GPU, and plain on the host."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from scans import Array

T = TypeVar("T")


class Cuda:
    def __init__(self, is_used: bool) -> None:
        self.is_used = is_used
        self._arrays: Any = importlib.import_module("cupy") if is_used else np
        if is_used:
            # This loads cuFFT from wherever CuPy has it, which cuFINUFFT then shares.
            self._arrays.fft.fft(self._arrays.ones(8))

    def array(self, values: Array) -> Any:
        return self._arrays.asarray(np.ascontiguousarray(values))

    def waiting(self, step: Callable[[], T]) -> Callable[[], T]:
        """`step`, and then a wait for all of this process's work on the GPU."""

        def run() -> T:
            result = step()
            self._arrays.cuda.runtime.deviceSynchronize()
            return result

        return run if self.is_used else step

    def watch_memory(self) -> Callable[[], int | None]:
        """Returns what tells how much more of the GPU's memory is held by then, pools included."""
        if not self.is_used:
            return lambda: None
        self._arrays.get_default_memory_pool().free_all_blocks()
        if "torch" in sys.modules:
            sys.modules["torch"].cuda.empty_cache()
        free_and_total = self._arrays.cuda.runtime.memGetInfo
        before = free_and_total()[0]
        return lambda: int(before - free_and_total()[0])
