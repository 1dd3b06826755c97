"""The non-uniform FFT."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _calls
from ._library import c
from .buffer import Buffer, as_buffer
from .device import Device, default_device

Units = Literal["cycles-per-fov", "cycles-per-pixel", "radians"]
Complex = NDArray[np.complex64]


@dataclass(frozen=True)
class NufftInfo:
    """What a plan chose."""

    grid: tuple[int, ...]
    taps: int
    predicted_error: float


def _options(shape: Sequence[int], tolerance: float, units: Units, sign: int) -> Any:
    if len(shape) not in (2, 3) or not all(0 <= side < 2**64 for side in shape):
        raise _calls.ArgumentError(f"shape: {tuple(shape)} is not that of a 2D or 3D image")
    return _calls.options(
        "nufft",
        size=(*shape[::-1], 1)[:3],
        tolerance=tolerance,
        components=len(shape),
        units=_calls.constant("units", "UNITS_", units),
        order=c.ORDER_ZYX,
        sign=sign,
    )


def nufft_memory(
    shape: Sequence[int], samples: int, channels: int = 1, *, tolerance: float = 1e-3
) -> int:
    """The bytes of device memory that a plan will keep for `channels` coils or frames."""
    options = _options(shape, tolerance, "cycles-per-fov", -1)
    counts = (_calls.count("samples", samples), _calls.count("channels", channels))
    return int(_calls.get(ctypes.c_uint64, c.nufft_query_memory, options, *counts).value)


class Nufft(_calls.Handle):
    """`y[m] = w[m] sum S[n] x[n] exp(sign 2 pi i k[m].(n - N//2)/N) / sqrt(prod N)`.

    The trajectory's last axis has a coordinate for each axis of the image, and its other axes are
    those of the samples. Images may have frames in front; samples then have the frames, and with
    maps the coils, in front. Arrays give arrays, and `Buffer`s stay on the device. A plan has one
    user at a time.
    """

    def __init__(
        self,
        trajectory: ArrayLike | Buffer,
        shape: Sequence[int],
        *,
        tolerance: float = 1e-3,
        units: Units = "cycles-per-fov",
        sign: Literal[-1, 1] = -1,
        device: Device | None = None,
    ) -> None:
        options = _options(shape, tolerance, units, sign)
        self.device = (
            trajectory.device if isinstance(trajectory, Buffer) else device or default_device()
        )
        self.shape = tuple(shape)
        #: `(coils,)` with maps, and otherwise empty.
        self.coil_shape: tuple[int, ...] = ()
        points = self._points(trajectory)
        self.sample_shape = points.shape[:-1]
        super().__init__("nufft", c.nufft_create, points, options)

    @property
    def info(self) -> NufftInfo:
        raw = _calls.get_sized(c.nufft_info, c.nufft_get_info, self)
        return NufftInfo(tuple(raw.grid[: len(self.shape)][::-1]), raw.taps, raw.predicted_error)

    def set_trajectory(self, trajectory: ArrayLike | Buffer) -> None:
        """Replaces the trajectory, keeping the plan. The weights are dropped."""
        points = self._points(trajectory)
        _calls.check(c.nufft_set_trajectory(self, points))
        self.sample_shape = points.shape[:-1]

    def set_weights(self, weights: ArrayLike | Buffer | None) -> None:
        """Sets `w`, one real number for each sample."""
        given = None if weights is None else as_buffer("weights", weights, np.float32, self.device)
        if given:
            leading("weights", given, self.sample_shape, most=0)
        _calls.check(c.nufft_set_weights(self, given))

    def set_coil_maps(self, maps: ArrayLike | Buffer | None) -> None:
        """Sets `S`, of shape `(coils, *shape)`."""
        given = None if maps is None else as_buffer("maps", maps, np.complex64, self.device)
        coils = leading("maps", given, self.shape, most=1) if given else ()
        _calls.check(c.nufft_set_coil_maps(self, given))
        self.coil_shape = coils

    def density_compensation(self) -> NDArray[np.float32]:
        """Pipe and Menon's weights, under which the adjoint is an image on the right scale."""
        make = c.nufft_compensate_density
        return Buffer._made(self.device, self.sample_shape, np.float32, make, self).numpy()

    @overload
    def forward(self, images: Buffer, out: Buffer | None = None) -> Buffer: ...
    @overload
    def forward(self, images: ArrayLike) -> Complex: ...
    def forward(self, images: ArrayLike | Buffer, out: Buffer | None = None) -> Complex | Buffer:
        samples = self.coil_shape + self.sample_shape
        return self._apply(c.nufft_forward, "images", images, self.shape, samples, out)

    @overload
    def adjoint(self, samples: Buffer, out: Buffer | None = None) -> Buffer: ...
    @overload
    def adjoint(self, samples: ArrayLike) -> Complex: ...
    def adjoint(self, samples: ArrayLike | Buffer, out: Buffer | None = None) -> Complex | Buffer:
        shape = self.coil_shape + self.sample_shape
        return self._apply(c.nufft_adjoint, "samples", samples, shape, self.shape, out)

    @overload
    def normal(self, images: Buffer, out: Buffer | None = None) -> Buffer: ...
    @overload
    def normal(self, images: ArrayLike) -> Complex: ...
    def normal(self, images: ArrayLike | Buffer, out: Buffer | None = None) -> Complex | Buffer:
        """The adjoint of the forward transform, by Toeplitz embedding where that is faster."""
        return self._apply(c.nufft_normal, "images", images, self.shape, self.shape, out)

    def _points(self, trajectory: ArrayLike | Buffer) -> Buffer:
        points = as_buffer("trajectory", trajectory, np.float32, self.device)
        leading("trajectory", points, (len(self.shape),))
        return points

    def _apply(
        self,
        function: Callable[..., int],
        argument: str,
        given: ArrayLike | Buffer,
        shape: tuple[int, ...],
        result_shape: tuple[int, ...],
        out: Buffer | None,
    ) -> Complex | Buffer:
        operand = as_buffer(argument, given, np.complex64, self.device)
        result_shape = leading(argument, operand, shape) + result_shape
        result = out or Buffer.zeros(result_shape, device=self.device)
        leading("out", as_buffer("out", result, np.complex64, self.device), result_shape, most=0)
        _calls.check(function(self, operand, result))
        return result if isinstance(given, Buffer) else result.numpy()


def leading(
    argument: str, buffer: Buffer, ending: tuple[int, ...], most: int | None = None
) -> tuple[int, ...]:
    """The axes of an argument in front of `ending`, which its shape must have."""
    extra = len(buffer.shape) - len(ending)
    if extra < 0 or buffer.shape[extra:] != ending or (most is not None and extra > most):
        wanted = {0: "be", 1: "be one axis of coils and then", None: "end in"}[most]
        raise _calls.ArgumentError(
            f"{argument} has shape {buffer.shape}, which must {wanted} {ending}"
        )
    return buffer.shape[:extra]
