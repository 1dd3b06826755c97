"""NRRD, whose header pynrrd parses."""

from __future__ import annotations

import io
import math
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError
from . import voxel_data
from .stored import (
    Contents,
    Matrix,
    StoredImage,
    count_volumes,
    damaged,
    in_seconds,
    looks_like_colour,
    millimetres_in,
    with_normal,
)

SIGNATURES = (b"NRRD",)

Header = Mapping[str, Any]

#: The signs that take each anatomical space to LPS. The others have no known relation to it.
_SIGNS = {
    **dict.fromkeys(["right-anterior-superior", "ras", "rast"], (-1, -1, 1)),
    **dict.fromkeys(["left-anterior-superior", "las", "last"], (1, -1, 1)),
    **dict.fromkeys(["left-posterior-superior", "lps", "lpst", "scanner-xyz"], (1, 1, 1)),
    **dict.fromkeys(["3d-right-handed", "3d-left-handed", ""], (1, 1, 1)),
}
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_VOLUME_KINDS = (*_SPATIAL_KINDS, "list", "time", "scalar", "stub")
_COLOUR_KINDS = ("rgb-color", "rgba-color", "3-color", "4-color")
_SPELLINGS = {
    "datafile": "data file",
    "lineskip": "line skip",
    "byteskip": "byte skip",
    "axismins": "axis mins",
    "axismaxs": "axis maxs",
    "centers": "centerings",
}
_CASELESS_FIELDS = ("type", "encoding", "endian", "space", "kinds", "centerings")
_TEXT = ("ascii", "text", "txt")
_TYPE_NAMES = {"float32": "float", "float64": "double"}


def data_file(path: Path) -> Path | None:
    """That which we write for a detached header."""
    return voxel_data.raw_file(path) if path.suffix.lower() == ".nhdr" else None


def _read_header(path: Path) -> tuple[Header, list[Path], int]:
    """And the files with the data, and where in each those start."""
    import nrrd

    fields, detached = [], []
    with path.open("rb") as file:
        magic = file.readline().decode()
        while line := (ended := os.fsdecode(file.readline())).rstrip("\r\n"):
            name, _, value = line.partition(":")
            # A pair such as "type:=T1" is the user's own, and pynrrd would take it for a field.
            if line.startswith("#") or value.startswith("="):
                continue
            name = _SPELLINGS.get(name.lower(), name.lower())
            if name == "data file":
                later = os.fsdecode(file.read()).splitlines() if value[1:5] == "LIST" else []
                detached = voxel_data.data_files(path, value.strip(), later)
                continue
            # The last line of a header that was typed may have no end, but a number needs one.
            if line == ended and not (detached and line[-1] not in "0123456789."):
                raise voxel_data.unended_line()
            # The standard allows what pynrrd does not: any case, and blanks within a vector.
            value = re.sub(r"\(.*?\)", lambda vector: "".join(vector[0].split()), value)
            fields.append(f"{name}:{value.lower() if name in _CASELESS_FIELDS else value}")
        offset = 0 if detached else file.tell()
    header = nrrd.read_header([magic, *fields])
    if missing := {"type", "dimension", "sizes", "encoding"} - set(header):
        raise damaged(f"its header lacks the field {min(missing)}")
    if header["dimension"] != len(header["sizes"]) or min(header["sizes"]) < 1:
        raise damaged(f"its header gives {header['dimension']} axes the sizes {header['sizes']}")
    return header, detached or [path], offset


def open_image(path: Path, _geometry: str | None) -> StoredImage:
    header, parts, offset = _read_header(path)
    sizes = [int(size) for size in header["sizes"]]
    kinds = _for_each_axis(header, "kinds", "none")
    space, matrix = _placement(header, kinds)
    inner = [a for a, kind in enumerate(kinds) if a not in space and kind not in _VOLUME_KINDS]
    outer = [axis for axis in range(len(sizes)) if axis not in space + inner]
    shape = (*(sizes[axis] for axis in space), 1, 1)[: len(matrix) - 1]
    volumes = count_volumes([sizes[axis] for axis in outer])
    components = math.prod(sizes[axis] for axis in inner)
    dtype = _sample_type(header)

    def read() -> NDArray[Any]:
        count, rest = divmod(math.prod(sizes), len(parts))
        if rest:
            raise damaged(f"its voxels do not divide among its {len(parts)} data files")
        pieces = [_read_part(part, offset, header, dtype, count) for part in parts]
        values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        values = values.reshape(sizes, order="F").transpose(space + outer + inner)
        return values.reshape(*shape, volumes, components)

    frame = None
    if components == len(shape) == 3:
        frame = np.diag(_signs(header)) @ np.transpose(header.get("measurement frame", np.eye(3)))
    return StoredImage(
        shape,
        matrix,
        tuple(dict.fromkeys([path, *parts])),
        read,
        volumes,
        components,
        time_step=_time_step(header, max(outer, key=sizes.__getitem__)) if outer else 1.0,
        is_colour=any(kinds[axis] in _COLOUR_KINDS for axis in inner)
        or looks_like_colour(dtype, components),
        vector_frame=frame,
    )


def _for_each_axis(header: Header, field: str, default: Any) -> list[Any]:
    values = list(header.get(field, [default] * header["dimension"]))
    if len(values) != header["dimension"]:
        raise damaged(f"its field {field} has {len(values)} values for {header['dimension']} axes")
    return values


def _directions(header: Header) -> list[NDArray[np.float64] | None]:
    """pynrrd gives "none" as None or as NaN, by its settings."""
    given = _for_each_axis(header, "space directions", None)
    return [None if each is None or np.isnan(each).all() else np.array(each) for each in given]


def _signs(header: Header) -> tuple[int, ...]:
    space = header.get("space", "").replace("_", "-").replace(" ", "-").removesuffix("-time")
    if space not in _SIGNS:
        raise FileError(f'its space, "{header["space"]}", is not supported')
    return _SIGNS[space]


def _placement(header: Header, kinds: Sequence[str]) -> tuple[list[int], Matrix]:
    """The axes that run through space, and their matrix. A fourth coordinate is time."""
    vectors = {axis: v for axis, v in enumerate(_directions(header)) if v is not None}
    if vectors:
        space = [axis for axis, vector in vectors.items() if not vector[3:].any()]
        axes = np.transpose([vectors[axis][:3] for axis in space])
        origin = np.zeros(len(axes))
        units = header.get("space units", [])
    else:
        space = [axis for axis, kind in enumerate(kinds) if kind in _SPATIAL_KINDS][:3]
        spacings, origin = np.transpose([_spacing_and_start(header, axis) for axis in space])
        axes = np.diag(spacings)
        units = header.get("space units", [_for_each_axis(header, "units", "")[a] for a in space])
    rows, columns = axes.shape
    if columns > rows or columns < rows - 1:
        raise FileError(f"{columns} axes in a space of {rows} dimensions are not supported")
    given_origin = header.get("space origin", origin)[:rows]
    matrix = np.eye(max(rows, 2) + 1)
    matrix[:rows, :columns] = axes
    matrix[:rows, -1] = np.where(np.isnan(given_origin), origin, given_origin)
    scales = [millimetres_in(unit) for unit in [*units, "", "", ""][:rows]]
    matrix[:rows] *= np.multiply(scales, _signs(header)[:rows])[:, None]
    return space, with_normal(matrix) if (rows, columns) == (3, 2) else matrix


def _spacing_and_start(header: Header, axis: int) -> tuple[float, float]:
    """Of a file with no space. Its axes' ends are the voxels' edges, unless those are nodes."""
    spacing, low, high = (
        _for_each_axis(header, field, math.nan)[axis]
        for field in ("spacings", "axis mins", "axis maxs")
    )
    is_node = _for_each_axis(header, "centerings", "cell")[axis] == "node"
    if math.isnan(spacing):
        spacing = (high - low) / max(header["sizes"][axis] - is_node, 1)
    if math.isnan(spacing):
        spacing = 1.0
    return spacing, 0.0 if math.isnan(low) else low + (0 if is_node else spacing / 2)


def _time_step(header: Header, axis: int) -> float:
    if (direction := _directions(header)[axis]) is not None:
        return in_seconds(direction[3], "".join(header.get("space units", [])[3:4]))
    step = _for_each_axis(header, "spacings", 1)[axis]
    return in_seconds(step, _for_each_axis(header, "units", "")[axis])


def _sample_type(header: Header) -> np.dtype[Any]:
    """pynrrd tells it only by reading a voxel."""
    import nrrd

    one = {"dimension": 1, "sizes": np.array([1]), "encoding": "raw", "type": header["type"]}
    if header["encoding"] in _TEXT or "endian" in header:
        one["endian"] = header.get("endian", "little")
    if header["type"] == "block":
        raise FileError("its voxels' type, block, is not supported")
    return np.asarray(nrrd.read_data(one, io.BytesIO(bytes(8)))).dtype


def _read_part(
    path: Path, offset: int, header: Header, dtype: np.dtype[Any], count: int
) -> NDArray[Any]:
    """pynrrd's own reader holds three copies of compressed voxels, and takes one file alone."""
    encoding, skip = header["encoding"], header.get("byte skip", 0)
    needed = count * dtype.itemsize
    with path.open("rb") as file:
        file.seek(offset)
        for _ in range(header.get("line skip", 0)):
            file.readline()
        present = path.stat().st_size - file.tell()
        stream: IO[bytes] = file
        if encoding in _TEXT:
            file.seek(skip, os.SEEK_CUR)
            return np.array(voxel_data.numbers_in(file.read(), count)).astype(dtype.name)
        if encoding in ("gzip", "gz") and skip >= 0:
            stream = voxel_data.deflate_modules()[0].open(file)
            present *= voxel_data.DEFLATE_RATIO
        elif encoding != "raw":
            content = _decoded(encoding, file.read())
            stream, present = io.BytesIO(content), len(content)
        voxel_data.require_bytes(max(skip, 0) + needed, present)
        # A skip of -1 puts the voxels at the end.
        stream.read(present - needed if skip < 0 else skip)
        return voxel_data.read_binary(stream, dtype, count)


def _decoded(encoding: str, content: bytes) -> bytes:
    if encoding in ("bzip2", "bz2"):
        import bz2

        return bz2.decompress(content)
    if encoding in ("gzip", "gz"):
        return bytes(voxel_data.inflated(content))
    if encoding == "hex":
        return bytes.fromhex("".join(content.decode().split()))
    raise FileError(f'its encoding, "{encoding}", is not supported')


def write(path: Path, contents: Contents) -> None:
    """pynrrd's own writer stamps the time into each file, and takes ASCII names alone."""
    import nrrd

    voxels, dimensions = contents.voxels, len(contents.shape)
    axes = [nrrd.format_vector(axis) for axis in contents.matrix[:-1, :-1].T]
    kinds = ["domain"] * dimensions
    fields: dict[str, object] = {}
    if contents.is_vector:
        voxels, axes, kinds = np.moveaxis(voxels, -1, 0), ["none", *axes], ["vector", *kinds]
    elif contents.is_series:
        axes, kinds = [*axes, "none"], [*kinds, "list"]
        fields["spacings"] = f"nan nan nan {nrrd.format_number(contents.time_step)}"
    if detached := data_file(path):
        fields["data file"] = detached.name
    fields = {
        "type": _TYPE_NAMES.get(voxels.dtype.name, voxels.dtype.name),
        "dimension": voxels.ndim,
        **({"space": "left-posterior-superior"} if dimensions == 3 else {"space dimension": 2}),
        "sizes": " ".join(map(str, voxels.shape)),
        "space directions": " ".join(axes),
        "kinds": " ".join(kinds),
        "endian": sys.byteorder,
        "encoding": "raw",
        "space origin": nrrd.format_vector(contents.matrix[:-1, -1]),
        **fields,
    }
    lines = ["NRRD0004", *(f"{name}: {value}" for name, value in fields.items())]
    path.write_bytes(os.fsencode("\n".join(lines) + ("\n" if detached else "\n\n")))
    with (detached or path).open("ab") as file:
        voxel_data.write_voxels(file, voxels)
