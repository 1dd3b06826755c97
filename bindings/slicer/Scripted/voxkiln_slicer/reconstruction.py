"""Reconstruction: BART's files in, a volume node out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import voxkiln

from .bart import File, read_frame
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
    points = _read_trajectory(trajectory)
    samples = _read_kspace(kspace, points)
    sides = _size_for(points) if size is None else [*_two_or_three("size", size), 1][:3]
    matrix = _ijk_to_ras(sides, field_of_view)
    # Transposed, BART's arrays have the library's order: coils first, and x last.
    found = voxkiln.reconstruct(
        points[::-1].reshape(3, -1, order="F").T,
        samples.reshape(-1, samples.shape[3], order="F").T,
        sides[::-1],
        maps=None if maps is None else read_frame(maps).T,
        **options,
    )
    write_volume(output, np.abs(found.image().numpy()).T, matrix, None)
    return found.report


def _read_trajectory(name: File) -> NDArray[np.float32]:
    """3 x samples x spokes."""
    points = read_frame(name)
    if points.shape[0] not in (2, 3) or points.shape[3] != 1:
        raise voxkiln.ArgumentError(
            f"{name} is {_text(points.shape)}, but a trajectory is 3 x samples x spokes"
        )
    if points.imag.any() or not np.isfinite(points).all():
        raise voxkiln.ArgumentError(f"{name}: a trajectory must be real and finite")
    return np.pad(points.real[..., 0], [(0, 3 - len(points)), (0, 0), (0, 0)])


def _read_kspace(name: File, points: NDArray[np.float32]) -> NDArray[np.complex64]:
    samples = read_frame(name)
    own, wanted = samples.shape[1:3], points.shape[1:]
    run_together = np.prod(own) == np.prod(wanted) and 1 in (own[1], wanted[1])
    if len(samples) != 1 or not (own == wanted or run_together):
        raise voxkiln.ArgumentError(
            f"{name} is {_text(samples.shape)}, "
            f"but the trajectory makes it 1 x {_text(wanted)} x coils"
        )
    return samples


def _size_for(points: NDArray[np.float32]) -> list[int]:
    # Rounding in the file must not add two voxels.
    reach = np.abs(points).max(axis=(1, 2)).astype(np.float64).round(2)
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


def _text(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))
