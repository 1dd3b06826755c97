"""Rigid, affine and deformable registration."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike

from . import _calls
from ._library import c
from .device import Device
from .grid import to_4x4
from .image import Image, as_image, as_overlay, is_bare, require_placed
from .labels import Interpolation
from .transform import Transform


@dataclass(frozen=True)
class RegistrationReport:
    """See `voxkiln_registration_report` in the C header."""

    metric_before: float
    metric_after: float
    overlap: float
    least_jacobian: float
    iterations: int
    converged: bool


Model = Literal["rigid", "affine", "deformable"]
Metric = Literal["default", "ssd", "lncc", "mi"]
Method = Literal["elastic", "gradient-flow"]
Preset = Literal["same-subject", "inter-subject"]


def _options(
    transform: Model | None = None,
    metric: Metric = "default",
    method: Method | None = None,
    preset: Preset | None = None,
    smoothness: float = 1.0,
    search: bool = True,
) -> Any:
    return _calls.options(
        "registration",
        model=_calls.constant("transform", "MODEL_", transform or "default"),
        metric=_calls.constant("metric", "METRIC_", metric),
        deformation=_calls.constant("method", "DEFORMATION_", method or "default"),
        preset=_calls.constant("preset", "PRESET_", preset or "default"),
        smoothness=smoothness,
        search=search,
    )


def finds_field(**options: Any) -> bool:
    """Whether a `Registration` with these options ends in a displacement field."""
    resolved = _options(**options)
    _calls.check(c.registration_options_resolve(resolved))
    return bool(resolved._obj.model == c.MODEL_DEFORMABLE)


class Registration(_calls.Handle):
    """A fixed image, prepared once for any number of moving ones. It has one user at a time.

    Images are whatever `Image` takes. Only voxels that are finite and inside their mask count.
    Unless `transform` is named, it is deformable with a `method` or a `preset`, and else rigid.
    """

    def __init__(
        self,
        fixed: Any,
        *,
        transform: Model | None = None,
        metric: Metric = "default",
        method: Method | None = None,
        preset: Preset | None = None,
        smoothness: float = 1.0,
        search: bool = True,
        fixed_mask: Any = None,
        device: Device | None = None,
    ) -> None:
        options = _options(transform, metric, method, preset, smoothness, search)
        image = as_image(fixed, device)
        self.device, self.grid = image.device, image.grid
        self._is_bare = is_bare(fixed)
        self._moving: Image | None = None
        mask = as_overlay("fixed_mask", fixed_mask, image)
        super().__init__("registration", c.registration_create, image, mask, options)

    def start(self, moving: Any, mask: Any = None, initial: ArrayLike | None = None) -> None:
        """Begins with a moving image, from the matrix `initial` if there is one."""
        image = as_image(moving, self.device)
        require_placed("moving", is_bare(moving), self.grid)
        require_placed("fixed", self._is_bare, image.grid)
        rows = None if initial is None else to_4x4("initial", initial, len(self.grid.shape)).ctypes
        _calls.check(c.registration_start(self, image, as_overlay("mask", mask, image), rows))
        self._moving = image

    def run(self, steps: int | None = None, progress: _calls.Progress | None = None) -> bool:
        """Runs to the end, or for some steps. Returns whether it has finished."""
        return _calls.run(c.registration_run, self, steps, progress)

    @property
    def transform(self) -> Transform:
        """A copy of the transform so far."""
        dimensions = len(self.grid.shape)
        return Transform._made(self.device, dimensions, c.registration_get_transform, self)

    @property
    def report(self) -> RegistrationReport:
        raw = _calls.get_sized(c.registration_report, c.registration_get_report, self)
        figures = (raw.metric_before, raw.metric_after, raw.overlap, raw.least_jacobian)
        return RegistrationReport(*figures, raw.iterations, bool(raw.converged))

    def resampled(self, interpolation: Interpolation | None = None, outside: float = 0) -> Image:
        """The moving image on the fixed one's grid, under the transform so far."""
        return self.transform.resample(self._moving, self.grid, interpolation, outside)


def register(
    fixed: Any,
    moving: Any,
    *,
    moving_mask: Any = None,
    initial: ArrayLike | None = None,
    progress: _calls.Progress | None = None,
    **options: Any,
) -> Registration:
    """Returns a finished `Registration`, whose options this takes."""
    if isinstance(moving, Image):
        options.setdefault("device", moving.device)
    registration = Registration(fixed, **options)
    registration.start(moving, moving_mask, initial)
    registration.run(progress=progress)
    return registration
