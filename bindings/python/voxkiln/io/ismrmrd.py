"""Raw MRI data in ISMRMRD's format."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import AmbiguousFileError, File, FileError, about, as_path
from .ismrmrd_header import Encoding, Space, parse_encoding
from .ismrmrd_units import fitting_scale, stated_scale

#: A record of `head`, `traj` and `data` for each.
Readouts = NDArray[Any]

_NOT_IMAGING = (
    "NOISE_MEASUREMENT",
    "NAVIGATION_DATA",
    "PHASECORR_DATA",
    "HPFEEDBACK_DATA",
    "DUMMYSCAN_DATA",
    "RTFEEDBACK_DATA",
    "SURFACECOILCORRECTIONSCAN_DATA",
    "PHASE_STABILIZATION_REFERENCE",
    "PHASE_STABILIZATION",
)
#: The counters that tell one image from another, with the slowest first.
_FRAME_COUNTERS = ("repetition", "set", "phase", "contrast", "slice")
#: Coil maps need at least this many Cartesian lines on each side of the central one.
_CENTRAL_LINES = 2
#: A third column that goes below zero by this share of the others' reach is kz, and no weight.
_BELOW_ZERO = 1e-3


@dataclass(frozen=True, eq=False)
class RawScan:
    """One image's data, with BART's axes."""

    #: 3 x samples, in cycles per field of view.
    trajectory: NDArray[np.float32]
    #: 1 x samples x 1 x coils.
    kspace: NDArray[np.complex64]
    #: The image's size along x, y and z, and the matrix from its indices to LPS in millimetres.
    shape: tuple[int, ...]
    matrix: NDArray[np.float64]
    #: Whether Cartesian lines are missing at the centre, from which coil maps are estimated.
    lacks_central_lines: bool


def read_ismrmrd(path: File, *, units: str | None = None, frame: int | None = None) -> RawScan:
    """Reads one image's readouts, without noise scans, navigators and discarded samples.

    The format does not say what units a trajectory has. Without `units`, its reach must tell.
    `frame` picks among slices, contrasts, phases, sets and repetitions, of which the first change
    fastest.
    """
    # It imports h5py and ismrmrd, which BART's files do without.
    from .ismrmrd_file import read_dataset

    file = as_path(path)
    with about(file):
        xml, acquisitions = read_dataset(file)
        readouts, calibration = _choose_frame(acquisitions, frame)
        del acquisitions
        first = readouts["head"][0]
        encoding = parse_encoding(xml, first["encoding_space_ref"])
        if _fills_gaps(calibration, readouts, encoding):
            readouts = np.concatenate([readouts, calibration])
        trajectory = _trajectory(readouts, encoding, units)
        return RawScan(
            trajectory.T,
            _kspace(readouts).T[None, :, None],
            tuple(map(int, encoding.reconstructed.size)),
            _matrix(encoding.reconstructed, first),
            encoding.is_cartesian and _lacks_central_lines(trajectory, encoding),
        )


def _is(readouts: Readouts, *kinds: str) -> NDArray[np.bool_]:
    """Which have any of these flags."""
    import ismrmrd

    mask = sum(1 << (getattr(ismrmrd, f"ACQ_IS_{kind}") - 1) for kind in kinds)
    return np.asarray(readouts["head"]["flags"] & np.uint64(mask) != 0)


def _choose_frame(acquisitions: Readouts, frame: int | None) -> tuple[Readouts, Readouts]:
    """One image's readouts, and its lines that are for calibration alone."""
    heads = acquisitions["head"]
    is_both = _is(acquisitions, "PARALLEL_CALIBRATION_AND_IMAGING")
    is_signal = (is_both | ~_is(acquisitions, *_NOT_IMAGING)) & (_lengths(acquisitions) > 0)
    is_imaging = is_signal & (is_both | ~_is(acquisitions, "PARALLEL_CALIBRATION"))
    counters = [heads["encoding_space_ref"], *(heads["idx"][name] for name in _FRAME_COUNTERS)]
    keys = np.stack(counters, axis=-1)
    frames = np.unique(keys[is_imaging], axis=0)
    if not len(frames):
        raise FileError("it has no imaging data")
    last = len(frames) - 1
    if frame is None and last:
        kinds = "slices, contrasts, phases, sets or repetitions"
        raise AmbiguousFileError(f"it holds {last + 1} images ({kinds})", "frame", f"0 to {last}")
    if not 0 <= (frame or 0) <= last:
        raise FileError(f"it has no frame {frame}: the first is 0, and the last is {last}")
    is_chosen = (keys == frames[frame or 0]).all(axis=-1) & is_signal
    return acquisitions[is_chosen & is_imaging], acquisitions[is_chosen & ~is_imaging]


def _fills_gaps(calibration: Readouts, readouts: Readouts, encoding: Encoding) -> bool:
    """Lines that are taken between an image's own have its contrast, and so are its data too.

    A reference scan of another contrast has every central line, the image's among them.
    """

    def lines(some: Readouts) -> set[tuple[int, int]]:
        return set(some["head"]["idx"][["kspace_encode_step_1", "kspace_encode_step_2"]].tolist())

    if not len(calibration) or not encoding.is_cartesian or encoding.is_calibrated_apart:
        return False
    return lines(calibration).isdisjoint(lines(readouts))


def _lengths(readouts: Readouts) -> NDArray[np.int64]:
    """The samples of each that are not to be discarded."""
    heads = readouts["head"]
    whole = heads["number_of_samples"].astype(np.int64)
    return np.asarray(whole - heads["discard_pre"] - heads["discard_post"])


def _kept(readouts: Readouts) -> list[tuple[int, slice]]:
    """Each one's number of samples, and those that are not to be discarded."""
    counts = readouts["head"][["number_of_samples", "discard_pre", "discard_post"]].tolist()
    return [(whole, slice(before, whole - after)) for whole, before, after in counts]


def _common(readouts: Readouts, field: str, meaning: str) -> int:
    values = readouts["head"][field]
    if (values != values[0]).any():
        raise FileError(f"its readouts differ in their number of {meaning}")
    return int(values[0])


def _floats(readouts: Readouts, field: str, per_sample: int) -> list[NDArray[np.float32]]:
    arrays = [np.asarray(array, np.float32) for array in readouts[field]]
    for array, samples in zip(arrays, readouts["head"]["number_of_samples"].tolist(), strict=True):
        if array.size != samples * per_sample:
            raise FileError(
                f"a readout's {field} has {array.size} numbers, but its head needs "
                f"{samples * per_sample}"
            )
    return arrays


def _kspace(readouts: Readouts) -> NDArray[np.complex64]:
    """With a row for each coil."""
    coils = _common(readouts, "active_channels", "coils")
    if not coils:
        raise FileError("its readouts have no active coil")
    pieces = zip(_floats(readouts, "data", 2 * coils), _kept(readouts), strict=True)
    rows = [
        data.view(np.complex64).reshape(coils, whole)[:, kept] for data, (whole, kept) in pieces
    ]
    return np.concatenate(rows, axis=1)


def _trajectory(readouts: Readouts, encoding: Encoding, units: str | None) -> NDArray[np.float32]:
    """With x, y and z in a row for each sample."""
    counters, lengths = readouts["head"]["idx"], _lengths(readouts)
    points = np.zeros((lengths.sum(), 3), np.float32)
    columns = _common(readouts, "trajectory_dimensions", "trajectory dimensions")
    axes = 2
    if columns >= 2:
        pieces = zip(_floats(readouts, "traj", columns), _kept(readouts), strict=True)
        stored = np.concatenate([row.reshape(whole, -1)[kept] for row, (whole, kept) in pieces])
        if not np.isfinite(stored[:, :3]).all():
            raise FileError("its trajectory is not finite")
        axes += columns > 2 and _third_column_is_kz(stored, readouts, encoding)
        reach = np.array([np.abs(stored[:, axis]).max() for axis in range(axes)], np.float64)
        scale = stated_scale(encoding, units) if units else fitting_scale(encoding, reach)
        points[:, :axes] = stored[:, :axes] * scale[:axes].astype(np.float32)
    elif encoding.is_cartesian:
        lines = counters["kspace_encode_step_1"] - encoding.centre_line
        points[:, 0] = _along_lines(readouts, encoding) * encoding.step[0]
        points[:, 1] = np.repeat(lines * encoding.step[1], lengths)
    else:
        raise FileError("its readouts carry no trajectory, and are not Cartesian")
    if axes == 2 and encoding.reconstructed.size[2] > 1:
        planes = counters["kspace_encode_step_2"] - encoding.centre_plane
        points[:, 2] = np.repeat(planes * encoding.step[2], lengths)
    return points


def _third_column_is_kz(
    stored: NDArray[np.float32], readouts: Readouts, encoding: Encoding
) -> bool:
    """It may also hold a density weight, as Gadgetron has it, or zeros."""
    in_plane = np.hypot(stored[:, 0], stored[:, 1])
    is_signed = bool(stored[:, 2].min() < -_BELOW_ZERO * in_plane.max())
    if encoding.reconstructed.size[2] == 1:
        if is_signed and encoding.encoded.size[2] == 1 and np.ptp(stored[:, 2]):
            raise FileError("its header is that of one slice, but its trajectory is 3D")
        return False
    if is_signed or not np.ptp(readouts["head"]["idx"]["kspace_encode_step_2"]):
        return True
    # In a stack every readout goes far within its plane. In half a ball some go along z.
    lengths = _lengths(readouts)
    reaches = np.maximum.reduceat(in_plane, lengths.cumsum() - lengths)
    if stored[:, 2].any() and reaches.min() < reaches.max() / 2:
        raise FileError(
            "its trajectory's third column is never negative, and may be kz or a weight"
        )
    return False


def _along_lines(readouts: Readouts, encoding: Encoding) -> NDArray[np.int64]:
    """Each Cartesian sample's steps from the centre of its line."""
    if _is(readouts, "REVERSE").any():
        raise FileError("it has reversed readouts, as EPI does, and no trajectory to place them")
    steps = []
    centres = readouts["head"]["center_sample"].tolist()
    for centre, (_, kept) in zip(centres, _kept(readouts), strict=True):
        # Some writers leave the centre at zero, and a whole line has only one place.
        if not centre and kept.stop - kept.start == encoding.encoded.size[0]:
            centre = (kept.start + kept.stop) // 2
        steps.append(np.arange(kept.start - centre, kept.stop - centre))
    return np.concatenate(steps)


def _lacks_central_lines(points: NDArray[np.float32], encoding: Encoding) -> bool:
    # Oversampled lines lie closer together, and fewer of them will do.
    lines = np.floor(points[:, 1:] / np.maximum(encoding.step[1:], 1) + 0.501)
    reach = np.minimum((encoding.reconstructed.size[1:] - 1) // 2, _CENTRAL_LINES)
    central = lines[(np.abs(lines) <= reach).all(axis=-1)]
    return bool(len(np.unique(central, axis=0)) < np.prod(2 * reach + 1))


def _matrix(space: Space, head: Any) -> NDArray[np.float64]:
    """The voxel at the middle index lies at the readout's position."""
    directions = np.array([head[f"{axis}_dir"] for axis in ("read", "phase", "slice")], np.float64)
    is_oriented = (np.linalg.norm(directions, axis=1) > 0.5).all()
    spacing = np.where(space.field_of_view > 0, space.field_of_view / space.size, 1)
    matrix = np.eye(4)
    matrix[:3, :3] = (directions.T if is_oriented else np.eye(3)) * spacing
    matrix[:3, 3] = head["position"] - matrix[:3, :3] @ (space.size // 2)
    return matrix
