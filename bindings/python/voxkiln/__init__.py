"""Registration, segmentation and NUFFT reconstruction on any vendor's GPU.

Voxkiln is research software, not a certified medical device.
"""

import atexit
import importlib
import logging
import typing

from ._calls import ArgumentError, Error, NoDeviceError, NoResultError, OutOfMemoryError
from ._library import c as _c
from .buffer import Buffer
from .chain import Chain
from .device import (
    CheckError,
    CheckReport,
    CheckResult,
    Device,
    DeviceInfo,
    KernelTime,
    check,
    default_device,
    devices,
)
from .grid import Grid
from .image import Image
from .nufft import Nufft, NufftInfo, nufft_memory
from .reconstruction import Reconstruction, ReconstructionReport, reconstruct
from .registration import Registration, RegistrationReport, register
from .segmentation import Segmentation, SegmentationReport, Sphere, segment
from .transform import Residual, Transform

__version__: str = _c.version().decode()
__all__ = [
    "ArgumentError",
    "Buffer",
    "Chain",
    "CheckError",
    "CheckReport",
    "CheckResult",
    "Device",
    "DeviceInfo",
    "Error",
    "Grid",
    "Image",
    "KernelTime",
    "NoDeviceError",
    "NoResultError",
    "Nufft",
    "NufftInfo",
    "OutOfMemoryError",
    "Reconstruction",
    "ReconstructionReport",
    "Registration",
    "RegistrationReport",
    "Residual",
    "Segmentation",
    "SegmentationReport",
    "Sphere",
    "Transform",
    "check",
    "default_device",
    "devices",
    "nufft_memory",
    "reconstruct",
    "register",
    "segment",
]

if typing.TYPE_CHECKING:
    from . import io as io
else:

    def __getattr__(name: str) -> object:
        """Programs that read no files do not wait for `voxkiln.io`."""
        if name != "io":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(".io", __name__)


_LEVELS = {_c.LOG_ERROR: logging.ERROR, _c.LOG_WARNING: logging.WARNING, _c.LOG_INFO: logging.INFO}


def _log(_user: int, level: int, message: bytes) -> None:
    logging.getLogger(__name__).log(_LEVELS.get(level, logging.DEBUG), "%s", message.decode())


_listener = _c.log_callback(_log)
_c.set_log_callback(_listener, None, _c.LOG_DEBUG)
atexit.register(_c.set_log_callback, _c.log_callback(), None, _c.LOG_ERROR)
