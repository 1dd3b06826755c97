"""Reads DICOM files and folders.

`series` sorts files into series, `frames` places each image of a file, `stacks` sorts the frames
into volumes on a grid, and `pixels` decodes them. Each imports pydicom, so none is imported early.
"""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from ...host_image import HostImage
from ..image_formats.quiet import quietly
from .files import is_dicom

__all__ = ["is_dicom", "read_dicom"]


def read_dicom(
    path: Path, series: str | int | None = None, volume: int | Literal["all"] | None = None
) -> HostImage:
    """Reads a file, or a folder with all below it. Messages leave it to the caller to name `path`.

    `series` is a series' number or UID, or one of its stacks, as in "3.1".
    """
    from .frames import frames_of
    from .pixels import read_voxels
    from .series import choose_series, survey
    from .stacks import arrange, choose_stack, choose_volumes, time_step

    with quietly():
        found = survey(path)
        chosen, stack_number = choose_series(found, None if series is None else str(series))
        stack = choose_stack(frames_of(chosen.files), chosen.name, stack_number)
        volumes, matrix = arrange(stack)
        volumes = choose_volumes(volumes, volume)
        return HostImage(read_voxels(volumes), matrix, time_step(volumes), found.dicom_files)
