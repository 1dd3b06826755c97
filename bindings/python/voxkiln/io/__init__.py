"""Reads and writes images, transforms, points and MRI data.

It needs `pip install "voxkiln[files]"`, and imports each format's library on first use.
"""

from ..host_image import HostImage
from .errors import AmbiguousFileError, FileError
from .outputs import Outputs

__all__ = [
    "AmbiguousFileError",
    "FileError",
    "HostImage",
    "Outputs",
]
