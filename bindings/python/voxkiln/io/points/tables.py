"""Points in the rows of a table."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError

Rows = list[list[str]]

# The names of the coordinates' columns, and the signs that take them to LPS.
_SYSTEMS = {"xyz": (1, 1, 1), "lps": (1, 1, 1), "ras": (-1, -1, 1), "xy": (1, 1)}
_LABELS = ("label", "name")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)


class Table:
    """Rows of cells, of which some are coordinates. Lines above the header are a title."""

    _NEW_DELIMITER = ","

    def __init__(self, text: str) -> None:
        self._signs: Sequence[int]
        first = self._lay_out(text)
        # A spreadsheet may have saved Slicer's .fcsv as a plain table.
        if _stated_system(text) == "ras" and min(self._signs) > 0:
            self._signs = _SYSTEMS["ras"][: len(self._signs)]
        self._places = [n for n in range(first, len(self._rows)) if self._is_point(n)]
        width = len(self._rows[first - 1]) if first else None
        for place in self._places:
            # A decimal comma among commas would shift the columns.
            if width and any(cell.strip() for cell in self._rows[place][width:]):
                raise FileError(f"row {place + 1} has more cells than the header")
        cells = [self._cell(n, column) for n in self._places for column in self._columns]
        self._mark = "," if self._delimiter == ";" and any("," in cell for cell in cells) else "."
        numbers = [self._number(n, column) for n in self._places for column in self._columns]
        self.positions = np.reshape(numbers, (-1, len(self._columns))) * self._signs
        self.labels: tuple[str, ...] = ()
        if self._label_column is not None:
            self.labels = tuple(self._cell(n, self._label_column) for n in self._places)

    @classmethod
    def blank(cls, shape: tuple[int, ...], labels: Sequence[str]) -> Table:
        """Zeros, under the header that Slicer's own tables of points have."""
        rows = [list("lps" if shape[1] == 3 else "xy"), *[["0"] * shape[1]] * shape[0]]
        if labels:
            named = zip(["label", *map(_as_text, labels)], rows, strict=True)
            rows = [[label, *row] for label, row in named]
        return cls(_joined(rows, cls._NEW_DELIMITER))

    def with_positions(self, positions: NDArray[np.float64]) -> str:
        rows = [list(row) for row in self._rows]
        for place, point in zip(self._places, (positions * self._signs).tolist(), strict=True):
            for column, value in zip(self._columns, point, strict=True):
                rows[place][column] = repr(value + 0.0).replace(".", self._mark)
        return _joined(rows, self._delimiter)

    def _lay_out(self, text: str) -> int:
        """Finds the delimiter and the columns, and returns the first row below the header."""
        self._label_column: int | None = None
        for self._delimiter in ",;\t ":
            self._rows = _split(text, self._delimiter)
            for number, row in enumerate(self._rows):
                if self._take_header(row, number):
                    return number + 1
                if sum(map(bool, map(_NUMBER.fullmatch, row))) > 2:
                    break
        for self._delimiter in ";\t, ":
            self._rows = _split(text, self._delimiter)
            filled = [
                [cell for cell in row if cell.strip()] for row in self._rows if _has_data(row)
            ]
            if (widths := set(map(len, filled))) in ({2}, {3}):
                self._columns: list[int] = list(range(widths.pop()))
                self._signs = [1] * len(self._columns)
                return 0
        raise FileError(
            "it has no header with the columns x, y, z or l, p, s or r, a, s, and its rows are "
            "not 2 or 3 numbers each"
        )

    def _take_header(self, row: list[str], number: int) -> bool:
        names = [re.sub(r"^#\s*|[ _]*[(\[]?mm[)\]]?$", "", cell.strip().lower()) for cell in row]
        found = [axes for axes in _SYSTEMS if set(axes) <= set(names)]
        if not found:
            return False
        if len({axes[:2] for axes in found}) > 1 or any(names.count(a) > 1 for a in found[0]):
            raise FileError(f"row {number + 1} names more than one set of coordinates; keep one")
        if found[0] == "xy" and any(re.match(r"z(\b|_)", name) for name in names):
            raise FileError(f"row {number + 1} has x and y, but its z has another name or unit")
        self._columns, self._signs = [names.index(axis) for axis in found[0]], _SYSTEMS[found[0]]
        self._label_column = next((names.index(name) for name in _LABELS if name in names), None)
        return True

    def _is_point(self, place: int) -> bool:
        """A row that starts with # is a comment, unless that is a label before coordinates."""
        cells = (self._cell(place, column).replace(",", ".") for column in self._columns)
        return _has_data(self._rows[place]) or all(map(_NUMBER.fullmatch, cells))

    def _cell(self, place: int, column: int) -> str:
        return "".join(self._rows[place][column : column + 1])

    def _number(self, place: int, column: int) -> float:
        cell = self._cell(place, column).strip()
        spelled = cell.replace("\N{MINUS SIGN}", "-").replace(self._mark, ".")
        is_mixed = self._mark == "," and "." in cell
        if is_mixed or not _NUMBER.fullmatch(spelled) or not math.isfinite(float(spelled)):
            raise FileError(
                f"row {place + 1}, column {column + 1}: "
                f"{cell!r} is not a number like 1{self._mark}5"
            )
        return float(spelled)


class TabbedTable(Table):
    _NEW_DELIMITER = "\t"


class Fiducials(Table):
    """Slicer's older format, whose columns are fixed, and whose comments name the world."""

    _HEADER = (
        "# Markups fiducial file version = 5.0\n# CoordinateSystem = LPS\n"
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    )

    @classmethod
    def blank(cls, shape: tuple[int, ...], labels: Sequence[str]) -> Table:
        named = enumerate(labels or [""] * shape[0], 1)
        rows = [[str(n), *"0000001110", label, "", ""] for n, label in named]
        return cls(cls._HEADER + _joined(rows, ","))

    def _lay_out(self, text: str) -> int:
        system = _stated_system(text) or "ras"
        self._delimiter, self._rows = ",", _split(text, ",")
        self._columns, self._signs, self._label_column = [1, 2, 3], _SYSTEMS[system], 11
        return 0


def _stated_system(text: str) -> str | None:
    """That of a comment such as Slicer's "# CoordinateSystem = RAS"."""
    stated = re.search(r'(?im)^"?#? *Coordinate ?System *[=:] *(\w+)', text)
    if not stated:
        return None
    system = {"0": "ras", "1": "lps"}.get(stated[1], stated[1].lower())
    if system not in ("ras", "lps"):
        raise FileError("its points are in neither LPS nor RAS")
    return system


def _has_data(row: list[str]) -> bool:
    return any(cell.strip() for cell in row) and not row[0].startswith("#")


def _split(text: str, delimiter: str) -> Rows:
    try:
        return list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise FileError(f"it is not a table: {error}") from None


def _joined(rows: Iterable[Sequence[str]], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _as_text(label: str) -> str:
    """A spreadsheet would take these for formulas."""
    return f"'{label}" if label.startswith(tuple("=+-@\t\r")) else label
