"""Transform files: ITK's, ANTs' warp images, and FSL's and FreeSurfer's matrices."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import numpy as np

from ...chain import Chain
from ...device import Device, default_device
from ...grid import Grid
from ...transform import Transform
from .. import images
from ..errors import AmbiguousFileError, File, FileError, about, as_path
from ..outputs import Outputs, write_aside
from . import itk, matrices

#: What four rows of four numbers mean: FLIRT's matrix, or a map from fixed to moving points in RAS.
MatrixFormat = Literal["fsl", "ras"]

# Enough of a file's start to tell its kind.
_START = 4096
_ADVICE = "try .h5 or .tfm"


def read_transform(
    path: File,
    *,
    fixed: Grid | None = None,
    moving: Grid | None = None,
    matrix_format: MatrixFormat | None = None,
    geometry: str | None = None,
    device: Device | None = None,
) -> Chain:
    """The map from fixed to moving points in LPS. FSL's matrices need both images' grids."""
    return read_transform_and_files(path, fixed, moving, matrix_format, geometry, device)[0]


def read_transform_and_files(
    path: File,
    fixed: Grid | None,
    moving: Grid | None,
    matrix_format: MatrixFormat | None,
    geometry: str | None,
    device: Device | None,
) -> tuple[Chain, tuple[Path, ...]]:
    file, device = as_path(path), device or default_device()
    if images.names_image(file):
        grid, vectors, files = images.read_vector_image(file, geometry=geometry)
        with about(file):
            field = Transform(np.eye(len(grid.matrix)), (grid, vectors), device=device)
            return Chain([field]), files
    with about(file):
        with file.open("rb") as stream:
            start = stream.read(_START)
        ending = file.suffix.lower()
        if b"(Transform " in start or b"(TransformParameters " in start:
            raise FileError(
                "elastix's parameters are not supported; give the deformationField image that "
                '"transformix -def all" makes of them'
            )
        if ending == ".lta":
            found = Transform(matrices.read_lta(file), device=device)
        elif ending == ".fsl" or (ending != ".dat" and matrices.is_matrix(start)):
            meaning = matrix_format or _implied_format(ending)
            found = Transform(matrices.read_matrix(file, meaning, fixed, moving), device=device)
        elif ending in itk.ENDINGS:
            found = itk.read(file)
        else:
            raise FileError(
                "a transform of this kind is not supported; give ITK's .h5, .tfm, .txt or .mat, a "
                "warp image, FSL's matrix, or a .lta, which FreeSurfer's lta_convert makes"
            )
        return Chain([found], device=device), (file,)


def _implied_format(ending: str) -> MatrixFormat:
    if ending not in (".mat", ".fsl"):
        cause = "it is a bare matrix, which FSL and NiftyReg each read in their own way"
        raise AmbiguousFileError(cause, "matrix_format", "fsl or ras")
    return "fsl"


def _format_to_write(file: Path, has_field: bool, matrix_format: MatrixFormat | None) -> str:
    ending = file.suffix.lower()
    if images.names_image(file):
        return "warp"
    if ending in (".lta", ".fsl"):
        kind = ending[1:]
    elif matrix_format and ending not in (".h5", ".hdf5", ".tfm"):
        kind = matrix_format
    elif ending in itk.ENDINGS:
        kind = "itk"
    else:
        raise FileError(f"{file} cannot be written: no transform has this ending; {_ADVICE}")
    if has_field and (kind != "itk" or ending == ".mat"):
        raise FileError(f"{file} cannot be written: this format holds no field; {_ADVICE}")
    return kind


def transform_files(
    path: File, has_field: bool, fixed: Grid | None, matrix_format: MatrixFormat | None = None
) -> list[Path]:
    """The files that writing would make, or an error if their format cannot hold the transform."""
    file = as_path(path)
    if _format_to_write(file, has_field, matrix_format) == "warp":
        return images.vector_image_files(file, _grid_of_warp(file, fixed))
    return [file]


def _grid_of_warp(file: Path, fixed: Grid | None) -> Grid:
    if fixed is None:
        raise FileError(f"{file} cannot be written: a warp image needs the fixed image's grid")
    return fixed


def write_transform(
    path: File,
    transform: Transform,
    *,
    fixed: Grid | None = None,
    moving: Grid | None = None,
    matrix_format: MatrixFormat | None = None,
    outputs: Outputs | None = None,
) -> None:
    """The name's ending chooses the format. A warp image holds the whole map at the voxels of
    `fixed`. FSL's and FreeSurfer's matrices need both grids."""
    file = as_path(path)
    kind = _format_to_write(file, transform.field_grid is not None, matrix_format)
    if kind == "itk":
        write_aside(file, lambda staged: itk.write(staged, transform), outputs)
    elif kind != "warp":
        write_aside(file, lambda to: matrices.write(to, kind, transform, fixed, moving), outputs)
    else:
        grid = _grid_of_warp(file, fixed)
        grid = grid.in_3d() if transform.dimensions == 3 else grid
        images.write_vector_image(file, grid, transform.displacements(grid), outputs)
