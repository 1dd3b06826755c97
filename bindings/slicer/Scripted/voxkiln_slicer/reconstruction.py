"""Reconstruction: BART's files in, a volume node out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import voxkiln
from voxkiln.io.bart_layout import BartArray
from voxkiln.io.errors import File, FileError

from .images import write_volume
from .transforms import Matrix, translation


def reconstruct(
    trajectory: File,
    kspace: File,
    output: Any,
    *,
    size: Sequence[int] | None = None,
    field_of_view: Sequence[float] | None = None,
    maps: File | None = None,
    **options: Any,
) -> voxkiln.ReconstructionReport:
    """Writes the magnitude image into the scalar volume `output`, which only success changes.

    `size` is x, y and perhaps z; the default just holds the trajectory. `field_of_view` is in mm;
    the default makes voxels of 1 mm. `options` are those of `voxkiln.reconstruct`, such as `method`
    and `progress`.
    """
    if output is None or output.GetClassName() != "vtkMRMLScalarVolumeNode":
        raise voxkiln.ArgumentError("choose a scalar volume as the output")
    places = _read_frame(trajectory)
    places.require_trajectory()
    points, samples = _points(places), _read_frame(kspace)
    samples.require_samples_of(places)
    sides = _size_for(points) if size is None else [*_two_or_three("size", size), 1][:3]
    matrix = _ijk_to_ras(sides, field_of_view)
    found = voxkiln.reconstruct(
        points[:, ::-1],
        samples.frame(0).reshape(samples.coils, -1),
        sides[::-1],
        maps=None if maps is None else _read_frame(maps).frame(0),
        **options,
    )
    write_volume(output, np.abs(found.image().numpy()).T, matrix, None)
    return found.report


def _read_frame(name: File) -> BartArray:
    if not name:
        raise voxkiln.ArgumentError("choose the files of the trajectory and of k-space")
    array = BartArray.read(name)
    if array.frame_count > 1:
        raise FileError(f"{name} has {array.frame_count} frames, and a volume holds one")
    return array


def _points(trajectory: BartArray) -> NDArray[np.float32]:
    """With x, y and z in a row for each sample."""
    if trajectory.values.imag.any() or not np.isfinite(trajectory.values).all():
        raise FileError(f"{trajectory.name}: a trajectory must be real and finite")
    return np.pad(trajectory.real_frame(0), [(0, 0), (0, 3 - trajectory.space[0])])


def _size_for(points: NDArray[np.float32]) -> list[int]:
    # Rounding in the file must not add two voxels.
    reach = np.abs(points).max(axis=0).astype(np.float64).round(2)
    return [max(1, 2 * int(np.ceil(cycles))) for cycles in reach]


def _ijk_to_ras(sides: Sequence[int], field_of_view: Sequence[float] | None) -> Matrix:
    """As the command has it: x, y and z run along L, P and S, and voxel N // 2 is the origin."""
    spacing = np.ones(3)
    if field_of_view is not None:
        given = len(_two_or_three("field_of_view", field_of_view))
        if given == 2 and sides[2] > 1:
            raise voxkiln.ArgumentError("field_of_view: the image is 3D, so it has three sides")
        spacing[:given] = np.divide(field_of_view, sides[:given])
    axes: Matrix = np.diag([*spacing * (-1, -1, 1), 1])
    return axes @ translation([-(side // 2) for side in sides])


def _two_or_three(argument: str, sides: Sequence[Any]) -> Sequence[Any]:
    if len(sides) not in (2, 3) or not all(0 < side < np.inf for side in sides):
        raise voxkiln.ArgumentError(f"{argument}: {sides} is not 2 or 3 positive numbers")
    return sides
