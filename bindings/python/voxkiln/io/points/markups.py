"""3D Slicer's markups in JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError

# Slicer tells the format by this name, and fetches nothing.
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)
_SIGNS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}
_MILLIMETRES = {"um": 1e-3, "mm": 1, "cm": 10, "m": 1e3}


class Markups:
    """The control points of every list, line, angle and curve in a file."""

    def __init__(self, text: str) -> None:
        self._text = text
        try:
            placed = list(_placed(json.loads(text)))
            rows = [np.reshape(point["position"], 3) * scale for point, scale in placed]
            self.positions = np.array(rows, np.float64).reshape(-1, 3)
            self.labels = tuple(str(point.get("label", "")) for point, _ in placed)
        except json.JSONDecodeError as error:
            raise FileError(f"it is not JSON, or it is truncated: {error}") from None
        except FileError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError):
            raise FileError("it is JSON, but does not hold Slicer's markups") from None

    @classmethod
    def blank(cls, shape: tuple[int, ...], labels: Sequence[str]) -> Markups:
        points = [{"label": label, "position": [0, 0, 0]} for label in labels or [""] * shape[0]]
        markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": points}
        return cls(json.dumps({"@schema": _SCHEMA, "markups": [markup]}))

    def with_positions(self, positions: NDArray[np.float64]) -> str:
        content = json.loads(self._text)
        for (point, scale), position in zip(_placed(content), positions, strict=True):
            point["position"] = (position / scale).tolist()
        for markup in content["markups"]:
            for measurement in markup.get("measurements", []):
                measurement.pop("value", None)  # Slicer measures again.
        return json.dumps(content, indent=4) + "\n"


def _placed(content: Any) -> Iterator[tuple[Any, NDArray[np.float64]]]:
    """Each point that has a position, and the factors that take it to LPS in millimetres."""
    for markup in content["markups"]:
        if markup.get("type") in ("ROI", "Plane"):
            raise FileError(f"a markup of the type {markup['type']} is more than its points")
        system, unit = markup.get("coordinateSystem", "LPS"), markup.get("coordinateUnits", "mm")
        unit = unit[0] if isinstance(unit, list) else unit
        if system not in _SIGNS or unit not in _MILLIMETRES:
            raise FileError(f"points in {system} and {unit} are not supported")
        for point in markup.get("controlPoints", []):
            if point.get("positionStatus", "defined") in ("defined", "preview"):
                yield point, np.multiply(_SIGNS[system], _MILLIMETRES[unit])
