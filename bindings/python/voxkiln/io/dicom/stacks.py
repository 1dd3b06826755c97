"""Sorts a series' frames into stacks of parallel slices, and a stack into volumes on one grid."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Literal

import numpy as np

from ..errors import AmbiguousFileError, FileError
from ..volumes import chosen_volume
from .frames import Frame, Plane, Vector
from .series import listing, sized

#: One frame in each place.
Volume = list[Frame]
#: The frames that lie at one height.
Place = list[Frame]
Label = Callable[[Frame], Hashable]

#: Direction cosines that differ by this much are the same, as are spacings by this share.
PLANE_TOLERANCE = 5e-4
#: Slices that are nearer than this share of a pixel lie in one place.
SAME_PLACE = 0.05
#: A slice may lie this share of the spacing from its place in an even stack.
SLICE_TOLERANCE = 0.02
#: Rounding excuses up to this share. A missing slice moves some other by a third or more.
ROUNDING_TOLERANCE = 0.2
UNEVEN = "its slices are not evenly spaced"


def choose_stack(frames: list[Frame], series: str, number: int | None) -> list[Frame]:
    """Stacks count from 1, in the order of their first images."""
    stacks: list[list[Frame]] = []
    homes: dict[Plane, list[Frame]] = {}
    for frame in sorted(frames, key=lambda frame: (frame.instance_number, frame.index)):
        if frame.plane not in homes:
            home = next((one for one in stacks if _are_alike(one[0].plane, frame.plane)), [])
            homes[frame.plane] = home
            if not home:
                stacks.append(home)
        homes[frame.plane].append(frame)
    if number is None and len(stacks) == 1:
        return stacks[0]
    if number is not None and 1 <= number <= len(stacks):
        return stacks[number - 1]
    choices = listing([f"{series}.{n}: {_describe(one)}" for n, one in enumerate(stacks, 1)])
    if number is not None:
        raise FileError(f"it has no DICOM series '{series}.{number}' (it has {choices})")
    cause = f"its slices are of unlike orientation or size, and form {len(stacks)} stacks"
    raise AmbiguousFileError(cause, "series", choices)


def arrange(stack: list[Frame]) -> tuple[list[Volume], Vector]:
    """The volumes in order, and the matrix that they share."""
    axes = _axes(stack[0])
    places = _places(stack, axes)
    volumes = _volumes(places)
    # A folder's slices run along their normal, but those of one file keep the order that they have.
    stored = [(frame.index, frame.corner) for frame in volumes[0]]
    if len({frame.file for frame in volumes[0]}) == 1 and stored == sorted(stored, reverse=True):
        volumes = [volume[::-1] for volume in volumes]
    return volumes, _matrix(volumes, axes)


def choose_volumes(volumes: list[Volume], choice: int | Literal["all"] | None) -> list[Volume]:
    chosen = chosen_volume(len(volumes), choice)
    return volumes if chosen is None else [volumes[chosen]]


def time_step(volumes: list[Volume]) -> float:
    """In seconds, by the first clock that advances evenly, and 1 if none does."""
    for times in zip(*(volume[0].times for volume in volumes), strict=False):
        if len(times) > 1 and np.isfinite(times).all():
            steps = np.diff(times)
            if np.ptp(steps) < 0.2 * steps.mean():
                return round(float(steps.mean()), 6)
    return 1.0


def _are_alike(a: Plane, b: Plane) -> bool:
    return (
        (a.columns, a.rows, a.is_placed) == (b.columns, b.rows, b.is_placed)
        and np.allclose(a.orientation, b.orientation, rtol=0, atol=PLANE_TOLERANCE)
        and np.allclose(a.spacing, b.spacing, rtol=PLANE_TOLERANCE, atol=0)
    )


def _axes(frame: Frame) -> Vector:
    with frame.file.blamed():
        return frame.plane.axes()


def _describe(stack: list[Frame]) -> str:
    plane = stack[0].plane
    view = ("sagittal", "coronal", "axial")[np.abs(_axes(stack[0])[2]).argmax()]
    size = sized(f"{plane.columns}x{plane.rows}", len(stack))
    return f"{view if plane.is_placed else 'without a position'} {size}"


def _places(stack: list[Frame], axes: Vector) -> list[Place]:
    """From the lowest up."""
    heights = np.array([frame.position for frame in stack]) @ axes[2]
    order = np.argsort(heights, kind="stable")
    rises = np.diff(heights[order]) > SAME_PLACE * _pixel(axes)
    places = [[stack[n] for n in part] for part in np.split(order, np.flatnonzero(rises) + 1)]
    fewest, most = min(places, key=len), max(places, key=len)
    if len(fewest) != len(most):
        raise FileError(
            f"{UNEVEN}; one may be missing or repeated: the place of {_name(most[0])} has "
            f"{len(most)} images, and that of {_name(fewest[0])} has {len(fewest)}"
        )
    return places


def _volumes(places: list[Place]) -> list[Volume]:
    """Labels come before the order of acquisition, since slices need not be numbered in step."""
    groups = [places]
    for label in _labels(places[0][0]):
        groups = [part for group in groups for part in _split(group, label)]
    volumes: list[Volume] = []
    for group in groups:
        for place in group:
            place.sort(key=_acquisition)
            if len(group) > 1 and len(set(map(_acquisition, place))) < len(place):
                raise FileError(
                    f"it has several images in the place of {_name(place[0])}, "
                    "and nothing says which volume each belongs to"
                )
        volumes += map(list, zip(*group, strict=True))
    for first, *others in volumes:
        for frame in others:
            for name, _ in set(frame.identity) - set(first.identity):
                raise FileError(
                    f"its slices form no whole volume: {_name(first)} and {_name(frame)} "
                    f"are of different {name}"
                )
    return sorted(volumes, key=lambda volume: _acquisition(volume[0]))


def _labels(example: Frame) -> list[Label]:
    """What may tell volumes apart. One that counts slices parts no volumes, and does no harm."""

    def entry(name: str, n: int) -> Label:
        return lambda frame: getattr(frame, name)[n : n + 1]

    lists = "identity", "dimension_indices", "settings"
    entries = [entry(name, n) for name in lists for n in range(len(getattr(example, name)))]
    return [*entries, lambda frame: frame.file, lambda frame: frame.file.path.parent]


def _split(places: list[Place], label: Label) -> list[list[Place]]:
    """By a label, if each place has the same values of it, and as often."""
    if len(places[0]) == 1:
        return [places]
    counts = Counter(map(label, places[0]))
    if any(Counter(map(label, place)) != counts for place in places):
        return [places]
    parts: dict[Hashable, list[Place]] = {value: [[] for _ in places] for value in counts}
    for height, place in enumerate(places):
        for frame in place:
            parts[label(frame)][height].append(frame)
    return list(parts.values())


def _acquisition(frame: Frame) -> tuple[tuple[float, ...], tuple[float, ...], float, int]:
    return frame.dimension_indices, frame.order, frame.instance_number, frame.index


def _matrix(volumes: list[Volume], axes: Vector) -> Vector:
    positions = np.array([[frame.position for frame in volume] for volume in volumes])
    first, last, count = positions[0, 0], positions[0, -1], positions.shape[1]
    step = (last - first) / (count - 1) if count > 1 else axes[2] * abs(volumes[0][0].depth)
    upright, spacing = axes[2] * (step @ axes[2]), abs(step @ axes[2])

    # Scanners write positions to two decimals or more, and some to one.
    has_one_decimal = np.all(np.abs(positions - positions.round(1)) < 1e-6, axis=(0, 1))
    rounding = np.where(has_one_decimal, 0.1, 0.01) + 1e-6
    tolerance = np.clip(rounding, SLICE_TOLERANCE * spacing, ROUNDING_TOLERANCE * spacing)
    is_astray = np.any(np.abs(positions - first - np.outer(range(count), step)) > tolerance, axis=2)
    if is_astray[0].any():
        raise _unevenness(volumes[0])
    for number, height in np.argwhere(is_astray):
        raise FileError(
            f"its volumes do not lie in one place: {_name(volumes[number][height])} is shifted "
            f"against {_name(volumes[0][height])}"
        )

    # A tilted gantry's shear stays, but not one that rounding alone has made.
    drift = np.linalg.norm(step - upright) * (count - 1)
    if drift <= min(float(np.linalg.norm(rounding)), ROUNDING_TOLERANCE * _pixel(axes)):
        step = upright
    return np.vstack([np.column_stack([*axes[:2], step, first]), [0, 0, 0, 1]])


def _unevenness(volume: Volume) -> FileError:
    steps = np.diff([frame.position for frame in volume], axis=0)
    gaps = np.linalg.norm(steps, axis=1)
    usual = np.argsort(gaps)[(len(gaps) - 1) // 2]
    odd = np.linalg.norm(steps - steps[usual], axis=1).argmax()
    return FileError(
        f"{UNEVEN}; one may be missing: {_name(volume[odd])} and {_name(volume[odd + 1])} are "
        f"{gaps[odd]:.4g} mm apart, and others {gaps[usual]:.4g} mm"
    )


def _pixel(axes: Vector) -> float:
    return float(np.linalg.norm(axes[:2], axis=1).min())


def _name(frame: Frame) -> str:
    name, number = frame.file.name, f"frame {frame.index + 1}"
    return f"{number} of {name}" if name and frame.index else name or number
