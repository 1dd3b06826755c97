"""Reads and writes images, transforms, points and MRI data.

It needs `pip install "voxkiln[files]"`, and imports each format's library on first use.
"""

from ..host_image import HostImage
from .bart import read_bart, write_bart
from .errors import AmbiguousFileError, FileError
from .images import read_image, write_image
from .ismrmrd import read_ismrmrd
from .outputs import Outputs
from .points import Points, read_points, write_points
from .resampling import resample
from .transforms import read_transform, write_transform

__all__ = [
    "AmbiguousFileError",
    "FileError",
    "HostImage",
    "Outputs",
    "Points",
    "read_bart",
    "read_image",
    "read_ismrmrd",
    "read_points",
    "read_transform",
    "resample",
    "write_bart",
    "write_image",
    "write_points",
    "write_transform",
]
