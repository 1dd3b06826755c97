"""The inverse of a transform, where no image says on which grid it is wanted."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calls import NoResultError
from .grid import Grid, homogeneous
from .itk_transforms import Spline
from .transform import Residual, Transform

# An inverse field is up to this much finer than its original.
_REFINEMENT = 4
# A B-spline is inverted as a field with up to this many nodes to a cell.
_NODES_TO_A_CELL = 16
# Neither is made so fine that it has more nodes than this.
_MOST_NODES = 1 << 23
# Points are corrected up to this often, until they return within this share of a node's spacing.
_CORRECTIONS, _TOLERANCE = 20, 1e-3


@dataclass(frozen=True)
class Inverse:
    """An inverse field holds at its nodes alone, so points are corrected against the original."""

    estimate: Transform
    original: Transform | Spline
    tolerance: float

    @property
    def dimensions(self) -> int:
        return self.estimate.dimensions

    def __call__(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        found = wanted = self.estimate(points)
        for _ in range(_CORRECTIONS):
            reached = self.original(found)
            misses = np.linalg.norm(reached - points, axis=-1) > self.tolerance
            if not misses.any():
                return found
            found = found + wanted - self.estimate(reached)
        lost = points[misses][0].tolist()
        raise NoResultError(f"the field folds or ends near {lost}, and has no inverse there")


def invert(part: Transform | Spline | Inverse) -> tuple[Transform | Spline | Inverse, Residual]:
    if isinstance(part, Inverse):
        return part.original, Residual(0, 0)
    forward = part.after(None, _nodes_within(part.cells)) if isinstance(part, Spline) else part
    if not (field := forward.field()):
        return Transform(np.linalg.inv(forward.matrix), device=forward.device), Residual(0, 0)
    grid = _nodes_over_image(forward.matrix, *field)
    inverse, residual = forward.inverse(grid)
    spacing = np.linalg.norm(grid.matrix[:-1, :-1], axis=0).min()
    if residual.mean > spacing / 2:
        raise NoResultError(
            f"the field folds or tears, and has no inverse: points return {residual.mean:.2g} from "
            "where they began, on average"
        )
    return Inverse(inverse, part, _TOLERANCE * spacing), residual


def _nodes_within(cells: Grid) -> Grid:
    """A field reaches half a step past its nodes, so with these it ends where the cells do."""
    count, factor = len(cells.shape), _fitting(np.array(cells.shape), _NODES_TO_A_CELL)
    finer = homogeneous(np.eye(count) / factor, [0.5 / factor] * count)
    return Grid(tuple(side * factor for side in cells.shape), cells.matrix @ finer, fortran=True)


def _nodes_over_image(linear: NDArray[np.float64], nodes: Grid, vectors: NDArray[Any]) -> Grid:
    """A grid that covers wherever a field, and then `linear`, send the field's own nodes."""
    count = len(nodes.shape)
    steps = np.linalg.inv(nodes.matrix[:-1, :-1]).astype(np.float32) @ vectors.T.reshape(count, -1)
    low = np.minimum(np.floor(steps.min(axis=1)), 0)
    sides = np.maximum(np.ceil(steps.max(axis=1)), 0) + nodes.shape - 1 - low
    factor = _fitting(sides + 1, _REFINEMENT)
    matrix = linear @ nodes.matrix @ homogeneous(np.eye(count) / factor, low)
    return Grid(tuple(int(side * factor) + 1 for side in sides), matrix, fortran=True)


def _fitting(sides: NDArray[Any], most: int) -> int:
    """How many times finer a grid can be made."""
    return int(np.clip((_MOST_NODES / math.prod(sides.tolist())) ** (1 / len(sides)), 1, most))
