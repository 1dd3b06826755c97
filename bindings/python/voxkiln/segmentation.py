"""Regions grown from seeds."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _calls
from ._library import c
from .device import Device
from .image import Image, as_image, as_overlay

#: A box of voxels, as it indexes the image's array.
Box = tuple[slice, ...]


@dataclass(frozen=True)
class Sphere:
    """A seed with a radius in world units. A bare index is a click."""

    index: Sequence[int]
    radius: float


@dataclass(frozen=True)
class SegmentationReport:
    """See `voxkiln_segmentation_report` in the C header."""

    active: int
    history: list[int]
    voxels: int
    volume: float
    bounds: Box
    window: tuple[float, float]
    failed_seeds: list[int]


class Segmentation(_calls.Handle):
    """An image on a device that can be segmented again and again. It has one user at a time."""

    def __init__(self, image: Any, *, device: Device | None = None) -> None:
        self.image = as_image(image, device)
        super().__init__("segmentation", c.segmentation_create, self.image)

    def start(
        self,
        seeds: Iterable[Sequence[int] | Sphere] = (),
        window: tuple[float, float] | None = None,
        *,
        method: Literal["fill", "level-set"] = "fill",
        edge_threshold: float | None = None,
        speed: Any = None,
        smoothing: float = 0,
        surface_smoothness: float = 0,
        leak_radius: float = 0,
        seed_mask: Any = None,
        barrier: Any = None,
        region: Any = None,
    ) -> None:
        """Forgets the last result, and plants the seeds, which index the image's array.

        The front grows in `window`, or where the gradient is below `edge_threshold`, or where the
        image `speed` is positive. With none of them, a window is estimated around the seeds.
        Lengths are in world units.
        """
        terms = [(window, c.SPEED_WINDOW), (edge_threshold, c.SPEED_EDGES), (speed, c.SPEED_IMAGE)]
        chosen = [kind for value, kind in terms if value is not None]
        if len(chosen) > 1:
            raise _calls.ArgumentError("give only one of window, edge_threshold and speed")
        given = {"speed": speed, "seed_mask": seed_mask, "barrier": barrier, "region": region}
        images = {name: as_overlay(name, value, self.image) for name, value in given.items()}
        images["speed_image"] = images.pop("speed")
        options = _calls.options(
            "segmentation",
            front=_calls.constant("method", "FRONT_", method),
            speed=chosen[0] if chosen else None,
            window=None if window is None else (ctypes.c_double * 2)(*window),
            edge_threshold=edge_threshold,
            smoothing=smoothing,
            surface_smoothness=surface_smoothness,
            leak_radius=leak_radius,
            **{name: image._as_parameter_ for name, image in images.items() if image},
        )
        planted = [self._seed(seed) for seed in seeds]
        array = (c.seed * len(planted))(*planted)
        _calls.check(c.segmentation_start(self, array, len(planted), options))

    def run(self, steps: int | None = None, progress: _calls.Progress | None = None) -> bool:
        """Runs to the end, or for some steps. Returns whether it has finished."""
        return _calls.run(c.segmentation_run, self, steps, progress)

    def reset(self) -> None:
        """Empties the mask."""
        _calls.check(c.segmentation_reset(self))

    def mask(self, box: Box | None = None) -> Image:
        """The mask so far, or a box of it: uint8, 1 inside and 0 outside."""
        return self._read(c.segmentation_get_mask, box)

    def field(self, box: Box | None = None) -> Image:
        """Floats from -1 outside to 1 inside, whose zero level is the surface."""
        return self._read(c.segmentation_get_field, box)

    def take_changes(self) -> Box | None:
        """The box around what has changed in the mask since the last call, if anything has."""
        changes = _calls.get(c.box, c.segmentation_take_changes, self)
        return self._slices(changes) if all(changes.size) else None

    @property
    def report(self) -> SegmentationReport:
        raw = _calls.get_sized(c.segmentation_report, c.segmentation_get_report, self)
        history = _calls.get_list(ctypes.c_uint32, c.segmentation_get_history, self, raw.steps)
        failed = _calls.get_list(
            ctypes.c_uint32, c.segmentation_get_failed_seeds, self, raw.failed_seeds
        )
        bounds, window = self._slices(raw.bounds), (raw.window[0], raw.window[1])
        return SegmentationReport(
            raw.active, history, raw.voxels, raw.volume, bounds, window, failed
        )

    def _seed(self, seed: Sequence[int] | Sphere) -> Any:
        sphere = seed if isinstance(seed, Sphere) else Sphere(seed, 0)
        index, shape = [operator.index(i) for i in sphere.index], self.image.grid.shape
        ordered = self.image.grid._ordered(index, 0)
        # The library's own message would have the axes in its order.
        if not all(0 <= i < side for i, side in zip(index, shape, strict=True)):
            raise _calls.ArgumentError(f"seed {index} is outside the image, whose shape is {shape}")
        return c.seed(tuple(ordered), sphere.radius)

    def _slices(self, box: Any) -> Box:
        spans = [
            slice(first, first + size) for first, size in zip(box.first, box.size, strict=True)
        ]
        return self.image.grid._unordered(spans)

    def _read(self, function: Any, box: Box | None) -> Image:
        grid = self.image.grid
        pairs = zip(box or [slice(None)] * len(grid.shape), grid.shape, strict=True)
        spans = grid._ordered([range(side)[span] for span, side in pairs], range(1))
        if any(span.step != 1 for span in spans):
            raise _calls.ArgumentError(f"box: {box} has a step")
        part = c.box(tuple(span.start for span in spans), tuple(map(len, spans)))
        return Image._made(self.image.device, grid, function, self, ctypes.byref(part))


def segment(
    image: Any,
    seeds: Iterable[Sequence[int] | Sphere] = (),
    window: tuple[float, float] | None = None,
    *,
    device: Device | None = None,
    progress: _calls.Progress | None = None,
    **options: Any,
) -> Segmentation:
    """Segments `image`, with the options of `Segmentation.start`, and returns it finished."""
    segmentation = Segmentation(image, device=device)
    segmentation.start(seeds, window, **options)
    segmentation.run(progress=progress)
    return segmentation
