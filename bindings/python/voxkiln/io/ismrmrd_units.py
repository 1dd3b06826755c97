"""The units of an ISMRMRD trajectory, which the format does not state."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, get_args

import numpy as np

from .._calls import ArgumentError
from ..nufft import Units
from .errors import AmbiguousFileError, FileError

if TYPE_CHECKING:
    from .ismrmrd_header import Encoding, Vector

#: The cycles per millimetre in one of each.
_PHYSICAL = {
    "cycles-per-mm": 1.0,
    "cycles-per-cm": 0.1,
    "cycles-per-m": 1e-3,
    "radians-per-mm": 1 / math.tau,
    "radians-per-m": 1e-3 / math.tau,
}
#: In these, the samples of an oversampled readout are one apart. A spoke's are so in every
#: direction, and a Cartesian scan's along each axis by that axis's own oversampling.
_OF_ENCODED_GRID = ("readout-steps", "encoded-steps")
UNITS: tuple[str, ...] = (*get_args(Units), *_OF_ENCODED_GRID, *_PHYSICAL)

#: Units fit if the trajectory reaches between these shares of the band's edge in them.
_LEAST_REACH, _MOST_REACH = 0.6, 1.25
#: A trajectory that is meant to fill the band ends within a step, in cycles, of its edge.
_AT_THE_EDGE = 1.01
#: Units that differ by a smaller share than this are one reading.
_SAME = 0.005


def stated_scale(encoding: Encoding, units: str) -> Vector:
    """The cycles per reconstructed field of view in one unit, along each axis."""
    if units not in UNITS:
        raise ArgumentError(f"units: {units!r} is not one of {', '.join(UNITS)}")
    scale = _scales(encoding)[units]
    if not scale[encoding.reconstructed.size > 1].all():
        raise FileError(f"its header gives no field of view, which {units} needs")
    return scale


def fitting_scale(encoding: Encoding, reach: Vector) -> Vector:
    """As `stated_scale`, for the only units that suit the trajectory's reach along each axis."""
    axes, scales = len(reach), _scales(encoding)
    size = encoding.reconstructed.size[:axes]
    # An image may be finer than the scan.
    edge = np.minimum(size, _band(encoding)[:axes]) / 2
    cycles = {units: reach * scale[:axes] for units, scale in scales.items()}
    fitting = [
        units
        for units in scales
        if _LEAST_REACH * edge[0] <= cycles[units][0]
        and cycles[units][0] <= _MOST_REACH * size[0] / 2
    ]

    def alike(names: list[str]) -> bool:
        return all(np.allclose(cycles[units], cycles[names[0]], _SAME, 0) for units in names)

    # The other axes may be sampled less far, so they only settle what x leaves open.
    in_band = [units for units in fitting if (cycles[units] <= _MOST_REACH * size / 2).all()]
    fitting = in_band or fitting
    fitting = [
        units for units in fitting if (cycles[units] >= _LEAST_REACH * edge).all()
    ] or fitting
    # To end just at 1/2, pi or N/2 is no accident, whatever physical units come near.
    exact = [units for units in fitting if abs(cycles[units][0] - edge[0]) <= _AT_THE_EDGE]
    if not _PHYSICAL.keys() >= set(exact):
        fitting = exact
    if fitting and alike(fitting):
        return scales[fitting[0]]
    verdict = "fits several units" if fitting else "does not tell its units"
    cause = f"its trajectory reaches {reach[0]:.4g}, which {verdict}"
    raise AmbiguousFileError(cause, "units", ", ".join(fitting or UNITS))


def _band(encoding: Encoding) -> Vector:
    """The width of the encoded k-space, in cycles per reconstructed field of view."""
    band, size = encoding.encoded.size * encoding.step, encoding.reconstructed.size
    if not encoding.is_cartesian:
        # Radial scans put their number of spokes in the encoded y, so x speaks for both.
        band[1] = band[0] * size[1] / size[0]
    return band


def _scales(encoding: Encoding) -> dict[str, Vector]:
    band, step, sides = _band(encoding), encoding.step, encoding.reconstructed.field_of_view
    return {
        "cycles-per-pixel": band,
        "cycles-per-fov": np.ones(3),
        "radians": band / math.tau,
        "readout-steps": step[[0, 0, 2]],
        "encoded-steps": step,
        **{units: sides * cycles for units, cycles in _PHYSICAL.items()},
    }
