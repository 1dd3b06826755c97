"""Images from non-Cartesian k-space."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _calls
from ._library import c
from .buffer import Buffer, as_buffer
from .device import Device
from .nufft import Nufft, Units, leading


@dataclass(frozen=True)
class ReconstructionReport:
    """See `voxkiln_reconstruction_report` in the C header."""

    iterations: int
    converged: bool
    noise: float


class Reconstruction(_calls.Handle):
    """One image on its way out of `kspace`, which may have an axis of coils in front.

    The operator's weights, if it has any, replace the root of the density compensation. Its maps,
    if it has none, are estimated. Options that are None come from the data.
    """

    def __init__(
        self,
        nufft: Nufft,
        kspace: ArrayLike | Buffer,
        *,
        method: Literal["gridding", "cg", "tv"] = "cg",
        iterations: int | None = None,
        tolerance: float | None = None,
        noise: float | None = None,
        regularisation: float | None = None,
    ) -> None:
        options = _calls.options(
            "reconstruction",
            solver=_calls.constant("method", "SOLVER_", method),
            max_iterations=_calls.count("iterations", iterations),
            tolerance=tolerance,
            noise=noise,
            regularisation=regularisation,
        )
        self.device, self.shape = nufft.device, nufft.shape
        data = as_buffer("kspace", kspace, np.complex64, self.device)
        self._coil_shape = leading("kspace", data, nufft.sample_shape, most=1)
        super().__init__("reconstruction", c.reconstruction_create, nufft, data, options)

    def run(self, steps: int | None = None, progress: _calls.Progress | None = None) -> bool:
        """Runs to the end, or for some steps. Returns whether it has finished."""
        return _calls.run(c.reconstruction_run, self, steps, progress)

    def image(self) -> Buffer:
        """A copy of the complex image so far, on the scale of the forward transform."""
        return Buffer._made(self.device, self.shape, np.complex64, c.reconstruction_get_image, self)

    def coil_maps(self) -> Buffer:
        """A copy of the maps in use."""
        shape = self._coil_shape + self.shape
        return Buffer._made(self.device, shape, np.complex64, c.reconstruction_get_coil_maps, self)

    @property
    def report(self) -> ReconstructionReport:
        raw = _calls.get_sized(c.reconstruction_report, c.reconstruction_get_report, self)
        return ReconstructionReport(raw.iterations, bool(raw.converged), raw.noise)


def reconstruct(
    trajectory: ArrayLike | Buffer,
    kspace: ArrayLike | Buffer,
    shape: Sequence[int],
    *,
    maps: ArrayLike | Buffer | None = None,
    units: Units = "cycles-per-fov",
    device: Device | None = None,
    progress: _calls.Progress | None = None,
    **options: Any,
) -> Reconstruction:
    """Reconstructs an image, with the options of `Reconstruction`, and returns it finished."""
    nufft = Nufft(trajectory, shape, units=units, device=device)
    nufft.set_coil_maps(maps)
    reconstruction = Reconstruction(nufft, kspace, **options)
    reconstruction.run(progress=progress)
    return reconstruction
