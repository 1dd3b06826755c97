"""What a reconstruction needs of an ISMRMRD file's XML header.

The `ismrmrd` package's classes demand the whole schema, from which KomaMRI and MRIReco.jl stray.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from .errors import FileError

Vector = NDArray[np.float64]
#: The schema's sizes are unsigned 16-bit numbers.
_LARGEST_SIZE = 65535
#: No field of view is this wide in metres, or this narrow in millimetres.
_MOST_METRES = 2


@dataclass(frozen=True, eq=False)
class Space:
    size: Vector
    #: In millimetres, and 0 where the header does not say.
    field_of_view: Vector


@dataclass(frozen=True, eq=False)
class Encoding:
    encoded: Space
    reconstructed: Space
    is_cartesian: bool
    #: The two phase-encoding counters at the centre of k-space.
    centre_line: float
    centre_plane: float
    #: Whether calibration lines come from a scan of their own, with another contrast.
    is_calibrated_apart: bool

    @property
    def step(self) -> Vector:
        """Of the encoded grid, in cycles per reconstructed field of view. Oversampling cuts it."""
        part, whole = self.reconstructed.field_of_view, self.encoded.field_of_view
        return np.asarray(np.divide(part, whole, out=np.ones(3), where=part * whole > 0))


def parse_encoding(xml: bytes, number: int) -> Encoding:
    try:
        # Only the patient's and other names can stray from ASCII, in whatever encoding.
        header = ElementTree.fromstring(xml.decode("utf-8-sig", "replace").strip())
    except ElementTree.ParseError as error:
        raise FileError(f"its header is not well-formed XML: {error}") from None
    encodings = header.findall("{*}encoding")
    if number >= len(encodings):
        raise FileError(f"its readouts refer to encoding {number}, which its header lacks")
    encoding = encodings[number]
    encoded, reconstructed = _space(encoding, "encodedSpace"), _space(encoding, "reconSpace")
    encoded, reconstructed = encoded or reconstructed, reconstructed or encoded
    if encoded is None or reconstructed is None:
        raise FileError("its header gives no matrix size")
    if _text(header, "acquisitionSystemInformation/systemVendor") == "komamri.jl":
        encoded, reconstructed = _as_komamri_means(encoded, reconstructed)
    line, plane = (
        _number(encoding, f"encodingLimits/kspace_encoding_step_{axis}/center", middle)
        for axis, middle in enumerate(encoded.size[1:] // 2, 1)
    )
    return Encoding(
        encoded,
        reconstructed,
        _text(encoding, "trajectory") == "cartesian",
        line,
        plane,
        _text(encoding, "parallelImaging/calibrationMode") in ("separate", "external"),
    )


def _space(encoding: ElementTree.Element, name: str) -> Space | None:
    size = np.array([_number(encoding, f"{name}/matrixSize/{axis}", 0) for axis in "xyz"])
    sides = np.array([_number(encoding, f"{name}/fieldOfView_mm/{axis}", 0) for axis in "xyz"])
    if (size % 1).any() or size.min() < 0 or size.max() > _LARGEST_SIZE:
        raise FileError(f"its header's {name} has a matrix of {size.tolist()}")
    return Space(np.maximum(size, 1), np.maximum(sides, 0)) if size.any() else None


def _as_komamri_means(encoded: Space, reconstructed: Space) -> tuple[Space, Space]:
    """Its older versions give metres within the plane. It pads an odd matrix to an even one with
    pixels of the same size, but states the field of view without them."""
    sides = encoded.field_of_view.copy()
    if sides[:2].max() < _MOST_METRES:
        sides[:2] *= 1000
    padded = sides / encoded.size * reconstructed.size
    return Space(encoded.size, sides), Space(reconstructed.size, padded)


def _text(parent: ElementTree.Element, path: str) -> str:
    in_any_namespace = "/".join("{*}" + name for name in path.split("/"))
    return parent.findtext(in_any_namespace, "").strip().lower()


def _number(parent: ElementTree.Element, path: str, default: float) -> float:
    text = _text(parent, path)
    try:
        number = float(text or default)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise FileError(f"its header's {path} is {text!r}, which is not a finite number")
    return number
