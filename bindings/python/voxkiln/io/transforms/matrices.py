"""Matrices as text: FSL's and FreeSurfer's through nitransforms, and plain ones in RAS."""

from __future__ import annotations

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from ...grid import Grid, to_4x4
from ...host_image import FLIP_XY
from ...transform import Transform
from ..errors import FileError

Matrix = NDArray[np.float64]


def is_matrix(start: bytes) -> bool:
    """Whether a file starts with a number, after any comments."""
    return re.match(rb"(\xef\xbb\xbf)?\s*(#.*\n\s*)*[-+.]*\d", start) is not None


def read_matrix(file: Path, meaning: str, fixed: Grid | None, moving: Grid | None) -> Matrix:
    try:
        # With a last row more, NumPy has no empty file to warn of.
        rows = np.loadtxt([*file.read_text("utf-8-sig").splitlines(), "0 0 0 0"], ndmin=2)[:-1]
    except ValueError as error:
        raise FileError(f"it is truncated, or is not four rows of four numbers: {error}") from None
    if rows.shape != (4, 4) or not np.allclose(rows[3], [0, 0, 0, 1]):
        raise FileError("it is truncated, or is not four rows of four numbers that end in 0 0 0 1")
    if meaning == "fsl":
        from nitransforms.io.fsl import FSLLinearTransform

        _require_invertible(rows)
        spaces = _spaces("FSL", fixed, moving)
        rows = FSLLinearTransform(_mirrored(rows, fixed, moving)).to_ras(**spaces)
    return _in_lps(rows)


def read_lta(file: Path) -> Matrix:
    from nitransforms.io.lta import FSLinearTransformArray

    # It would stumble over a space in a volume's name.
    text = re.sub(r"(?m)^[ \t]*filename.*", "filename =", file.read_text("utf-8-sig", "replace"))
    try:
        transforms = FSLinearTransformArray.from_string(text)
    except Exception:  # It asserts, indexes and converts its way through the lines.
        raise FileError("it is not FreeSurfer's LTA, or it is truncated or damaged") from None
    if len(transforms.xforms) != 1:
        raise FileError(f"it holds {len(transforms.xforms)} transforms, and not one")
    (only,) = transforms.xforms
    between_voxels, in_ras = 0, 1
    if only["type"] not in (between_voxels, in_ras):
        raise FileError(f"type {only['type']} is not supported; lta_convert --outlta gives type 1")
    if only["type"] == between_voxels and not (only["src"]["valid"] and only["dst"]["valid"]):
        raise FileError("it maps voxels, but does not say where its volumes lie")
    _require_invertible(only["m_L"])
    return _in_lps(only.to_ras())


def write(
    file: Path, kind: str, transform: Transform, fixed: Grid | None, moving: Grid | None
) -> None:
    rows = FLIP_XY @ to_4x4("matrix", transform.matrix, transform.dimensions) @ FLIP_XY
    if kind == "lta":
        from nitransforms.io.lta import FSLinearTransformArray, VolumeGeometry

        spaces = _spaces("FreeSurfer", fixed, moving)
        transforms = FSLinearTransformArray.from_ras(rows[None])
        # FreeSurfer's source is the moving image, where nitransforms would put the reference.
        for role, space in ("src", spaces["moving"]), ("dst", spaces["reference"]):
            volume = VolumeGeometry.from_image(space)
            volume.structarr["filename"] = "unknown"
            transforms.xforms[0].structarr[role] = np.asanyarray(volume)
        file.write_text(transforms.to_string(), "utf-8")
        return
    if kind == "fsl":
        from nitransforms.io.fsl import FSLLinearTransform

        rows = FSLLinearTransform.from_ras(rows, **_spaces("FSL", fixed, moving))["parameters"]
        rows = _mirrored(rows, fixed, moving)
    np.savetxt(file, rows, "%.12f", "  ")


def _spaces(program: str, fixed: Grid | None, moving: Grid | None) -> dict[str, SimpleNamespace]:
    """The two images, as far as nitransforms looks at them."""
    if fixed is None or moving is None:
        raise FileError(
            f"{program}'s matrix needs the reference image and the moving one; for a chain, "
            "convert it alone first"
        )
    grids = {"reference": fixed.in_3d(), "moving": moving.in_3d()}
    return {
        role: SimpleNamespace(affine=FLIP_XY @ grid.matrix, shape=grid.shape)
        for role, grid in grids.items()
    }


def _mirrored(rows: Matrix, fixed: Grid | None, moving: Grid | None) -> Matrix:
    """FSL reverses x in a right-handed image, but not in one that has no orientation."""

    def mirror(grid: Grid | None) -> Matrix:
        matrix = np.eye(4)
        if grid and not grid.is_oriented:
            matrix[0] = -1, 0, 0, (grid.shape[0] - 1) * grid.matrix[0, 0]
        return matrix

    return np.asarray(mirror(fixed) @ rows @ mirror(moving))


def _require_invertible(rows: Matrix) -> None:
    if not np.isfinite(rows).all() or np.linalg.matrix_rank(rows[:3, :3]) < 3:
        raise FileError("its matrix is singular, or not finite")


def _in_lps(rows: Matrix) -> Matrix:
    """Inversions leave the last row a rounding error from 0 0 0 1."""
    return np.vstack([(FLIP_XY @ rows @ FLIP_XY)[:3], [0, 0, 0, 1]])
