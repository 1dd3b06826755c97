"""MINC 1 and 2, whose world is RAS. nibabel scales the voxels, and h5py writes."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...grid import to_4x4
from ...host_image import FLIP_XY
from ..errors import AmbiguousFileError, FileError
from .quiet import quietly
from .stored import (
    Contents,
    Matrix,
    StoredImage,
    count_volumes,
    directions,
    in_seconds,
    millimetres_in,
    slice_in_space,
    with_normal,
)
from .voxel_data import DEFLATE_RATIO, packing, require_bytes, unpacked

_NETCDF, _HDF5 = b"CDF", b"\x89HDF"
SIGNATURES = (_NETCDF, _HDF5)
_SPACE = ("xspace", "yspace", "zspace")
#: Our former C++ command wrote LPS coordinates through this libminc, and left no history. What it
#: made from a MINC file is in RAS all the same, as it had read that one as LPS.
_FORMER_LIBRARY = b"2.4.05"


@dataclass(frozen=True)
class _Container:
    """What either version holds. `axes` has each one's attributes, from the slowest on."""

    reader: Any
    axes: dict[str, Mapping[str, Any]]
    attributes: Mapping[str, Any]
    least_value: Any


def _open_container(content: bytes) -> _Container:
    from nibabel import minc1, minc2

    if content.startswith(_NETCDF):
        from nibabel.externals import netcdf

        kind: Any = netcdf.netcdf_file
        file = kind(io.BytesIO(content))
        variables, attributes, kind = file.variables, file._attributes, minc1.Minc1File
        if "image" not in variables:
            raise FileError("it is a NetCDF file, but not an image in the MINC format")
        names = variables["image"].dimensions
        axes = {name: vars(variables[name]) for name in names if name in variables}
        for axis in axes.values():
            axis.setdefault("spacing", b"regular__")  # The standard's default, and not nibabel's.
    else:
        import h5py

        file = h5py.File(io.BytesIO(content))
        if "minc-2.0" not in file:
            raise FileError("it is an HDF5 file, but not an image in the MINC format")
        root = file["minc-2.0"]
        variables, attributes, kind = root["image/0"], root.attrs, minc2.Minc2File
        names = _text(variables["image"].attrs["dimorder"]).split(",")[: variables["image"].ndim]
        axes = {name: root["dimensions"][name].attrs for name in names}
    if "vector_dimension" in names:
        raise FileError("a MINC file of vectors or colour is not supported")
    if any(_text(axis.get("spacing", "")) == "irregular" for axis in axes.values()):
        raise FileError("a MINC file with irregular spacing is not supported")
    if len(axes) < len(names) or "image-min" not in variables:
        raise FileError("a MINC file that leaves out an axis or its range is not supported")
    with quietly():
        return _Container(kind(file), axes, attributes, variables["image-min"])


def _text(value: bytes | str) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def open_image(path: Path, geometry: str | None) -> StoredImage:
    with unpacked(path) as stream:
        content = stream.read()
    file = _open_container(content)
    names = list(file.axes)
    sizes = dict(zip(names, map(int, file.reader.get_data_shape()), strict=True))
    space = [name for name in _SPACE if name in names]
    others = [name for name in names if name not in space]
    if len(space) < 2:
        raise FileError(f"its axes, {', '.join(names)}, are not those of an image")
    volumes = count_volumes([sizes[name] for name in others])
    # As in ITK, indices rise along each axis, whichever way the file runs.
    backward = [name for name in space if file.axes[name].get("step", 1) < 0]
    matrix = _placement(file.axes, space, {name: sizes[name] - 1 for name in backward})
    if not _is_in_lps(file.attributes, geometry):
        matrix = FLIP_XY @ matrix
    shape = tuple(sizes[name] for name in space)
    if len(shape) == 2:
        shape, matrix = slice_in_space(shape, with_normal(matrix))

    def read() -> NDArray[Any]:
        require_bytes(volumes * math.prod(shape), DEFLATE_RATIO * len(content))
        values = np.flip(_real_values(file), tuple(map(names.index, backward)))
        return values.transpose([*map(names.index, space + others)]).reshape(*shape, volumes, 1)

    time = file.axes.get("time", {})
    step = in_seconds(time.get("step", 1), _text(time.get("units", "")))
    return StoredImage(shape, matrix, (path,), read, volumes, time_step=step)


def _placement(
    axes: Mapping[str, Mapping[str, Any]], space: Sequence[str], last_of_backward: Mapping[str, int]
) -> Matrix:
    matrix = np.eye(4)
    for column, name in enumerate(space):
        axis = axes[name]
        cosines = np.asarray(axis.get("direction_cosines", np.eye(3)[_SPACE.index(name)]), float)
        along = cosines * millimetres_in(_text(axis.get("units", "")))
        step = axis.get("step", 1)
        matrix[:3, column] = along * abs(step)
        matrix[:3, 3] += along * (axis.get("start", 0) + step * last_of_backward.get(name, 0))
    return matrix


def _is_in_lps(attributes: Mapping[str, Any], geometry: str | None) -> bool:
    is_former = "history" not in attributes and attributes.get("minc_version") == _FORMER_LIBRARY
    if is_former and geometry not in ("ras", "lps"):
        raise AmbiguousFileError(
            "it may come from ITK, as Voxkiln's C++ command did, and then its coordinates are LPS "
            "unless it was made from another MINC file",
            "geometry",
            "lps or ras",
        )
    return geometry == "lps" and "history" not in attributes


def _real_values(file: _Container) -> NDArray[Any]:
    stored = file.reader.get_data_dtype().newbyteorder("=")
    values: NDArray[Any] = file.reader.get_scaled_data()
    if stored.kind == "f":
        return values.astype(stored)
    # nibabel divides by the range of the stored values, which a constant image lacks.
    values[np.isnan(values)] = np.min(file.least_value[...])
    whole = values.astype(stored)
    is_unscaled = np.array_equal(whole, values)
    return whole if is_unscaled else values.astype(np.result_type(stored, np.float32))


def write(path: Path, contents: Contents) -> None:
    """In memory first: libminc and HDF5 crash when the disk fills up under them."""
    import h5py

    voxels, dimensions = contents.voxels, len(contents.shape)
    matrix = FLIP_XY @ to_4x4("matrix", contents.matrix, dimensions)
    cosines = directions(matrix)
    steps, starts = np.linalg.norm(matrix[:3, :3], axis=0), np.linalg.solve(cosines, matrix[:3, 3])
    axes: dict[str, dict[str, Any]] = {
        name: {"step": steps[i], "start": starts[i], "direction_cosines": cosines[:, i]}
        | {"units": "mm", "class": "spatial", "alignment": "centre"}
        for i, name in enumerate(_SPACE[:dimensions])
    }
    if contents.is_series:
        axes["time"] = {"step": float(contents.time_step), "start": 0.0, "units": "s"}
        axes["time"] |= {"class": "time___", "alignment": "start_"}
    # Integers are unscaled if their real range is their valid range.
    finite = voxels[np.isfinite(voxels)]
    least, most = float(finite.min(initial=0)), float(finite.max(initial=1))

    def describe(item: Any, attributes: Mapping[str, Any]) -> None:
        for name, value in attributes.items():
            item.attrs[name] = np.bytes_(value) if isinstance(value, str) else value

    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        root = file.create_group("minc-2.0")
        describe(root, {"history": "voxkiln\n", "class": "real___"})
        root.create_group("info")
        for (name, attributes), size in zip(axes.items(), voxels.shape, strict=True):
            axis = root.create_dataset(f"dimensions/{name}", data=np.int32(0))
            describe(axis, attributes | {"length": np.int32(size), "spacing": "regular__"})
        image = root.create_dataset("image/0/image", data=voxels.T)
        order = ",".join(reversed(axes))
        describe(image, {"dimorder": order, "valid_range": [least, most], "complete": "true_"})
        root["image/0/image-min"], root["image/0/image-max"] = least, most
    with packing(path) as stream:
        stream.write(buffer.getbuffer())
