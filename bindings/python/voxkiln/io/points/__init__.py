"""Files of points: tables, and 3D Slicer's markups."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...foreign import unmasked
from ..errors import File, FileError, about, as_path
from ..outputs import Outputs, write_aside
from .markups import Markups
from .tables import Fiducials, TabbedTable, Table

_KINDS: dict[str, type[Table | Markups]] = {
    ".csv": Table,
    ".txt": Table,
    ".tsv": TabbedTable,
    ".fcsv": Fiducials,
    ".json": Markups,
}


@dataclass(frozen=True, eq=False)
class Points:
    """A row of 2 or 3 coordinates for each point, in LPS and millimetres, and any labels.

    Points that were read keep all else that their file held, when they are written to its kind.
    """

    positions: NDArray[np.float64]
    labels: tuple[str, ...] = ()
    _document: Table | Markups | None = field(default=None, repr=False)


def _kind(file: Path) -> type[Table | Markups]:
    if file.suffix.lower() not in _KINDS:
        raise FileError("a file of points must end in .csv, .tsv, .txt, .fcsv or .mrk.json")
    return _KINDS[file.suffix.lower()]


def read_points(path: File) -> Points:
    """A table's coordinates are headed x, y, z or l, p, s or r, a, s, or are all that it has."""
    file = as_path(path)
    with about(file):
        try:
            document = _kind(file)(file.read_text("utf-8-sig"))
        except UnicodeDecodeError:
            raise FileError("it is not text in UTF-8; save it as that") from None
        if not len(document.positions):
            raise FileError("it holds no points")
        return Points(document.positions, document.labels, document)


def points_file(path: File) -> Path:
    """The file that writing would make, or an error if its ending is not one of points."""
    file = as_path(path)
    with about(f"{file} cannot be written"):
        _kind(file)
    return file


def write_points(path: File, points: Points, *, outputs: Outputs | None = None) -> None:
    def write(file: Path) -> None:
        kind, document = _kind(file), points._document
        positions = unmasked("positions", points.positions)
        if positions.shape[1:] not in ((2,), (3,)) or len(points.labels) not in (0, len(positions)):
            raise FileError("each point needs 2 or 3 coordinates, and all or none a label")
        is_same = document and (document.positions.shape, document.labels) == (
            positions.shape,
            points.labels,
        )
        if document is None or type(document) is not kind or not is_same:
            document = kind.blank(positions.shape, points.labels)
        padded = np.pad(positions, [(0, 0), (0, document.positions.shape[1] - positions.shape[1])])
        file.write_text(document.with_positions(padded), "utf-8")

    write_aside(path, write, outputs)
