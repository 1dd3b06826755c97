"""What BART's axes mean, and which arrays belong together."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bart import all_axes, read_bart, shape_text
from .errors import File, FileError


class BartArray:
    """An array whose axes are x, y, z and coils, and then frames, with its name for messages.

    K-space has one, samples and spokes in place of x, y and z, and a trajectory its components.
    """

    def __init__(self, name: File, values: NDArray[Any]) -> None:
        self.name = name
        self.shape = all_axes(values.shape)
        self.space, self.coils, self.frames = self.shape[:3], self.shape[3], self.shape[4:]
        self.frame_count = math.prod(self.frames)
        self.values = values.reshape(self.shape, order="F")

    @classmethod
    def read(cls, name: File) -> BartArray:
        return cls(name, read_bart(name))

    @property
    def samples(self) -> int:
        """In one frame and coil."""
        return self.space[1] * self.space[2]

    def frame(self, number: int) -> NDArray[Any]:
        """A view with the library's axes: coils, z, y and x. A lone frame has every number."""
        frames = self.values.reshape((*self.shape[:4], -1), order="F").T
        return np.asarray(frames[number % self.frame_count])

    def real_frame(self, number: int) -> NDArray[np.float32]:
        """A trajectory's or its weights' frame, with a row for each sample."""
        values = self.frame(number).reshape(self.samples, -1)
        if np.iscomplexobj(values) and values.imag.any():
            raise FileError(f"{self.name}: its values must be real")
        return values.real

    def require(self, holds: bool, wanted: str) -> None:
        if not holds:
            raise FileError(f"{self.name} is {shape_text(self.shape)}, but {wanted}")

    def require_trajectory(self) -> None:
        is_one = self.space[0] in (2, 3) and self.coils == 1
        self.require(is_one, "a trajectory is 3 x samples x spokes")

    def require_samples_of(self, trajectory: BartArray) -> None:
        """Either may have its spokes run together."""
        (_, points, spokes), own = trajectory.space, self.space
        self.require(
            own[0] == 1
            and self.samples == trajectory.samples
            and (own[2] == spokes or 1 in (own[2], spokes)),
            f"the trajectory makes it 1 x {points} x {spokes} x coils",
        )

    def require_frames_of(self, other: BartArray) -> None:
        self.require(
            other.frame_count == 1 or other.frames == self.frames,
            f"{other.name} is {shape_text(other.shape)}, with other frames",
        )
