"""Vulkan devices."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from . import _calls
from ._library import c

_KINDS = {
    c.DEVICE_DISCRETE: "discrete",
    c.DEVICE_INTEGRATED: "integrated",
    c.DEVICE_SOFTWARE: "software",
}
# More than the library has kernels.
_MOST_KERNELS = 256


@dataclass(frozen=True)
class DeviceInfo:
    """A device as users see it. `kind` is "discrete", "integrated", "software" or "other"."""

    index: int
    name: str
    driver: str
    kind: str
    memory: int


@dataclass(frozen=True)
class KernelTime:
    """The time that a device spent in one kernel, and the least bytes that it moved, or 0."""

    name: str
    calls: int
    seconds: float
    bytes: int


@dataclass(frozen=True)
class CheckResult:
    """See `voxkiln_check_result` in the C header. It prints as a line of a table."""

    name: str
    error: float
    bound: float
    seconds: float
    passed: bool
    failure: str

    def __str__(self) -> str:
        figures = f"error {self.error:7.1e}, bound {self.bound:.0e}, {self.seconds:5.2f} s"
        return f"{self.name:18}{figures}  {'ok' if self.passed else 'FAILED'}"


@dataclass(frozen=True)
class CheckReport:
    """What the self-check found. It prints as a table."""

    device: DeviceInfo
    results: list[CheckResult]

    def __str__(self) -> str:
        return "\n".join([f"{self.device.name} ({self.device.driver})", *map(str, self.results)])


class CheckError(_calls.NoResultError):
    """A device has failed the self-check. `report` has the figures of every job."""

    report: CheckReport


def _info(raw: Any) -> DeviceInfo:
    kind = _KINDS.get(raw.kind, "other")
    return DeviceInfo(raw.index, raw.name.decode(), raw.driver.decode(), kind, raw.memory)


def devices() -> list[DeviceInfo]:
    """The devices that can be used, best first. `Device()` says why there is none."""
    try:
        count = _calls.get(ctypes.c_uint32, c.device_count).value
    except _calls.NoDeviceError:
        return []
    return [_info(_calls.get_sized(c.device_info, c.device_describe, i)) for i in range(count)]


class Device(_calls.Handle):
    """An open device, which threads may share.

    `selector` is an index into `devices()` or part of a name. The default is the variable
    VOXKILN_DEVICE, or else the best device. `kernel_shapes="gpu"` runs a GPU's kernels on lavapipe.
    """

    def __init__(
        self,
        selector: int | str | None = None,
        *,
        profile: bool = False,
        kernel_shapes: Literal["default", "gpu", "cpu"] = "default",
    ) -> None:
        text = None if selector is None else str(selector).encode()
        shapes = _calls.constant("kernel_shapes", "KERNEL_SHAPES_", kernel_shapes)
        options = _calls.options("device", selector=text, profile=profile, kernel_shapes=shapes)
        super().__init__("device", c.device_create, options)

    @property
    def info(self) -> DeviceInfo:
        return _info(_calls.get_sized(c.device_info, c.device_get_info, self))

    def check(self, each: Callable[[CheckResult], object] | None = None) -> CheckReport:
        """Runs each job on a small case whose answer is known, and raises `CheckError` if any is
        wrong. `each` hears of a job as it ends."""
        report = CheckReport(self.info, [])

        def hear(address: int) -> None:
            raw = c.check_result.from_address(address)
            figures = raw.error, raw.bound, raw.seconds, bool(raw.passed)
            report.results.append(CheckResult(raw.name.decode(), *figures, raw.failure.decode()))
            if each is not None:
                each(report.results[-1])

        try:
            _calls.cancellable(
                lambda told: c.device_check(self, c.check_callback(told), None), hear
            )
        except _calls.NoResultError as cause:
            error = CheckError(*cause.args)
            error.report = report
            raise error from None
        return report

    def take_memory_usage(self) -> tuple[int, int]:
        """The bytes in use now, and at most since the last call."""
        current = ctypes.c_uint64()
        peak = _calls.get(ctypes.c_uint64, c.device_take_memory_usage, self, ctypes.byref(current))
        return current.value, peak.value

    def release_memory(self) -> None:
        """Gives the driver back the memory that the device keeps for later jobs."""
        _calls.check(c.device_release_memory(self))

    def take_profile(self) -> list[KernelTime]:
        """The time in each kernel since the last call, longest first. It needs `profile=True`."""
        kernels = _calls.get_list(c.kernel_time, c.device_take_profile, self, _MOST_KERNELS)
        return [KernelTime(k.name.decode(), k.calls, k.seconds, k.bytes) for k in kernels]

    def take_submissions(self) -> tuple[int, float]:
        """How many submissions there were since the last call, and the longest one's seconds."""
        count = ctypes.c_uint64()
        longest = _calls.get(ctypes.c_double, c.device_take_submissions, self, ctypes.byref(count))
        return count.value, longest.value

    def measure_bandwidth(self) -> float:
        """The bytes read and written in a second by a large copy on the device."""
        return float(_calls.get(ctypes.c_double, c.device_measure_bandwidth, self).value)


@functools.cache
def default_device() -> Device:
    """The device that is used where none is given. Each process opens its own on first use."""
    return Device()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=default_device.cache_clear)


def check(each: Callable[[CheckResult], object] | None = None) -> CheckReport:
    """`Device.check` of the default device."""
    return default_device().check(each)
