"""Vulkan devices."""

from __future__ import annotations

import ctypes
import functools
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
    """The device that is used where none is given. It is opened on first use."""
    return Device()
