"""Several transforms, one after another."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._calls import ArgumentError
from .device import Device, default_device
from .foreign import unmasked
from .grid import Grid
from .inversion import Inverse, invert
from .itk_transforms import Spline, parts_of
from .transform import Residual, Transform

Part = Transform | Spline | Inverse


class Chain:
    """Transforms in the order in which a fixed point passes through them, as ANTs lists them.

    Each is a `Transform`, a `Chain`, or any transform of SimpleITK.
    """

    def __init__(self, transforms: Iterable[Any], *, device: Device | None = None) -> None:
        given = list(transforms)
        devices = [each.device for each in given if isinstance(each, Transform | Chain)]
        self.device: Device = devices[0] if devices else device or default_device()
        self._parts: list[Part] = []
        for each in given:
            if isinstance(each, Chain):
                self._parts += each._parts
            else:
                self._parts += [each] if isinstance(each, Part) else parts_of(each, self.device)
        if not self._parts:
            raise ArgumentError("a chain needs a transform")
        self.dimensions = max(part.dimensions for part in self._parts)

    @property
    def is_linear(self) -> bool:
        return not self._nonlinear_parts()

    @property
    def needs_grid(self) -> bool:
        """Whether it has a B-spline or two fields, which no one `Transform` equals everywhere."""
        parts = self._nonlinear_parts()
        return len(parts) > 1 or any(isinstance(part, Spline) for part in parts)

    def __call__(self, points: ArrayLike) -> NDArray[np.float64]:
        """Maps world points, whose coordinates are the last axis."""
        mapped = np.array(unmasked("points", points), np.float64)
        if mapped.shape[-1:] not in ((self.dimensions,), (3,)):
            raise ArgumentError(f"points of shape {mapped.shape} are not {self.dimensions}D")
        for part in self._parts:
            mapped[..., : part.dimensions] = part(mapped[..., : part.dimensions])
        return mapped

    def joined(self, grid: Grid | None = None) -> Transform:
        """The whole as one transform. If it `needs_grid`, that holds at the voxels of `grid`."""
        if grid is None and self.needs_grid:
            raise ArgumentError("a B-spline, or two fields, are joined on a grid; give one")
        whole: Transform | None = None
        for part in self._parts:
            if isinstance(part, Spline):
                assert grid
                whole = part.after(whole, grid)
            else:
                second = part.estimate if isinstance(part, Inverse) else part
                whole = whole.then(second, grid) if whole else second
        assert whole
        return whole

    def inverse(self) -> tuple[Chain, Residual]:
        """The inverse of each, last first, and the sum of their residuals."""
        inverses, residuals = zip(*map(invert, reversed(self._parts)), strict=True)
        return Chain(inverses, device=self.device), Residual.total(residuals)

    def _nonlinear_parts(self) -> list[Part]:
        return [part for part in self._parts if not isinstance(part, Transform) or part.field_grid]
