"""Voxkiln's three jobs on 3D Slicer's nodes. Nothing here needs Qt."""

from .fill import Fill, FillSettings
from .reconstruction import reconstruct
from .registration import Registered, register

__all__ = ["Fill", "FillSettings", "Registered", "reconstruct", "register"]
