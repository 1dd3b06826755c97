"""What the MRI subcommands share: their arguments, and the operator for each frame."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import get_args

import numpy as np

from ..buffer import Buffer
from ..device import Device
from ..io.bart import bart_files, shape_text
from ..io.bart_layout import BartArray
from ..io.errors import about
from ..nufft import Nufft, Units, nufft_memory
from .arguments import UsageError, add_output, given, numbers, one_of
from .session import Session

TRAJECTORY = "A BART pair: 3 x samples x spokes"
MAPS = "Coil maps: X x Y x Z x coils"
UNITS: tuple[str, ...] = get_args(Units)


def add_encoding(
    parser: argparse.ArgumentParser,
    output: str = "A BART pair",
    units: Sequence[str] = UNITS,
    default_units: str = UNITS[0],
) -> None:
    add_output(parser, output)
    parser.add_argument("--size", **numbers(int, "X,Y[,Z]"), help="The image's size")
    parser.add_argument("--tolerance", type=float, help="The NUFFT's relative error. Default: 1e-3")
    parser.add_argument(
        "--units", **one_of(*units), help=f"Of the trajectory. Default: {default_units}"
    )
    parser.add_argument(
        "--order", **one_of("xyz", "zyx"), help="Of a sample's components. Default: xyz"
    )
    parser.add_argument(
        "--sign", type=int, choices=(-1, 1), help="Of the forward transform's exponent. Default: -1"
    )
    parser.set_defaults(maps=None, weights=None)


def stated_size(arguments: argparse.Namespace) -> tuple[int, ...] | None:
    """X, Y and Z."""
    if arguments.size is None:
        return None
    if min(arguments.size) < 1:
        raise UsageError("--size: each side must be at least 1")
    return (*arguments.size, 1)[:3]


def required_size(arguments: argparse.Namespace, needed_by: str) -> tuple[int, ...]:
    size = stated_size(arguments)
    if size is None:
        raise UsageError(f"{needed_by} requires --size")
    return size


def read_input(name: str, session: Session) -> BartArray:
    array = BartArray.read(name)
    session.outputs.protect(bart_files(name))
    return array


def blank(name: str, space: Sequence[int], coils: int, frames: Sequence[int]) -> BartArray:
    """An output to be filled in, frame by frame."""
    return BartArray(name, np.empty((*space, coils, *frames), np.complex64, order="F"))


def upload(array: BartArray, frame: int, shape: Sequence[int], device: Device) -> Buffer:
    with about(array.name):
        return Buffer(array.frame(frame).reshape(shape), device=device)


def download(buffer: Buffer, array: BartArray, frame: int) -> None:
    buffer.numpy(out=array.frame(frame).reshape(buffer.shape))


class Plans:
    """The operator for each frame of some data. A trajectory or weights may change between them."""

    def __init__(
        self,
        arguments: argparse.Namespace,
        session: Session,
        trajectory: BartArray,
        size: Sequence[int],
    ) -> None:
        self.trajectory, self.size = trajectory, tuple(size)
        self.maps = read_input(arguments.maps, session) if arguments.maps else None
        self._weights = read_input(arguments.weights, session) if arguments.weights else None
        self._session, self._arguments = session, arguments
        self._nufft: Nufft | None = None

        trajectory.require_trajectory()
        components = trajectory.space[0]
        trajectory.require(components == 3 or size[2] == 1, "a 3D image needs 3 components")
        #: Of one image, with the library's axes.
        self.shape = self.size[:components][::-1]
        self.sample_space = (1, *trajectory.space[1:])
        # This refuses a size that is past the limits, before anything of that size is made.
        self.memory(coils=1)
        if self.maps:
            fits = self.maps.space == self.size and self.maps.frame_count == 1
            self.maps.require(fits, f"maps are {self._image_form()}")
        if self._weights:
            self._weights.require_samples_of(trajectory)
            self._weights.require(self._weights.coils == 1, "the coils share their weights")

    def memory(self, coils: int) -> int:
        tolerance = given(self._arguments, "tolerance")
        return nufft_memory(self.shape, self.trajectory.samples, coils, **tolerance)

    def require_images(self, array: BartArray) -> None:
        fits = array.space == self.size
        if self.maps:
            array.require(fits and array.coils == 1, "with maps it must be one image of their size")
        array.require(fits, f"--size makes it {self._image_form()}")
        self._require_frames(array)

    def require_kspace(self, array: BartArray) -> None:
        array.require_samples_of(self.trajectory)
        if self.maps:
            array.require(array.coils == self.maps.coils, f"there are {self.maps.coils} coil maps")
        self._require_frames(array)

    def at(self, frame: int) -> Nufft:
        """Its samples have one axis. The first frame must come first."""
        if self._nufft and all(array.frame_count == 1 for array in self._per_frame()):
            return self._nufft
        device = self._session.device
        points = self.trajectory.real_frame(frame)
        # In Python a sample's components have the order of the image's axes, so x comes last.
        if self._arguments.order != "zyx":
            points = points[:, ::-1]
        with about(self.trajectory.name):
            if self._nufft:
                self._nufft.set_trajectory(points)
            else:
                options = given(self._arguments, "tolerance", "units", "sign")
                self._nufft = Nufft(points, self.shape, device=device, **options)
        if self.maps and frame == 0:
            with about(self.maps.name):
                self._nufft.set_coil_maps(self.maps.frame(0).reshape(-1, *self.shape))
        if self._weights:
            weights = self._weights.real_frame(frame)[:, 0]
            with about(self._weights.name):
                self._nufft.set_weights(weights)
        return self._nufft

    def _per_frame(self) -> list[BartArray]:
        return [array for array in (self.trajectory, self._weights) if array]

    def _require_frames(self, array: BartArray) -> None:
        for other in self._per_frame():
            array.require_frames_of(other)

    def _image_form(self) -> str:
        return f"{shape_text(self.size)} x coils"
