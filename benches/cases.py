"""Registration and segmentation problems with known answers, for benchmarks and tests."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

import scans
from scans import Array, Scan

#: Maps world points, whose coordinates are the last axis.
Motion = Callable[[Array], Array]
# About 3% of white matter's intensity.
NOISE = 3.0
# Above this, a voxel of Colin27 is in the head.
HEAD = 30


@dataclass(frozen=True)
class Pair:
    """Two images, with points in the fixed one's head and where they truly map to."""

    fixed: Scan
    moving: Scan
    points: Array
    truth: Array

    def error(self, motion: Motion) -> float:
        return float(np.linalg.norm(motion(self.points) - self.truth, axis=1).mean())


def sampled(source: Scan, shape: Sequence[int], matrix: Array, motion: Motion) -> Scan:
    """`source` at the moved voxels of a grid, interpolated linearly, with zeros around it."""
    padded, to_index = np.pad(source.voxels.astype(np.float32), 1), np.linalg.inv(source.matrix)
    result = np.zeros(shape, np.float32)
    for first in range(shape[0]):
        own = np.stack(np.meshgrid([first], *map(np.arange, shape[1:]), indexing="ij"), -1)[0]
        at = scans.mapped(to_index, motion(scans.mapped(matrix, own))) + 1
        at = at.clip(0, np.subtract(padded.shape, 1.001))
        low = at.astype(int)
        along = [1 - (at - low), at - low]
        for corner in itertools.product((0, 1), repeat=len(shape)):
            weight = functools.reduce(np.multiply, (along[c][..., a] for a, c in enumerate(corner)))
            result[first] += weight * padded[tuple(low[..., a] + c for a, c in enumerate(corner))]
    return Scan(result, matrix)


def noisy(scan: Scan, deviation: float, seed: int) -> Scan:
    noise = np.random.default_rng(seed).standard_normal(scan.voxels.shape, np.float32)
    return scan.like(scan.voxels + np.float32(deviation) * noise)


@functools.cache
def colin27(dimensions: int = 3) -> Scan:
    """The head, or an axial slice of it, with the world's origin at its centre."""
    voxels = scans.load(scans.COLIN27).voxels
    voxels = voxels if dimensions == 3 else voxels[90]
    return Scan(voxels, centred(voxels.shape, [1] * dimensions))


def faded(scan: Scan) -> Scan:
    """Fading to zero where its box cuts it, as sampling a knife edge would move that edge."""
    voxels = scan.voxels
    for axis, size in enumerate(voxels.shape):
        ramp = np.minimum(np.arange(1, size + 1, dtype=np.float32) / 8, 1)
        voxels = voxels * np.minimum(ramp, ramp[::-1]).reshape(-1, *[1] * (voxels.ndim - 1 - axis))
    return scan.like(voxels)


def centred(shape: Sequence[int], spacing: Sequence[float]) -> Array:
    """The matrix of a grid around the origin, whose last axis is x."""
    matrix = np.eye(len(shape) + 1)
    matrix[:-1, :-1] = np.diag(spacing)[::-1]
    matrix[:-1, -1] = -matrix[:-1, :-1] @ (np.subtract(shape, 1) / 2)
    return matrix


def rigid_motion(dimensions: int, degrees: float, millimetres: float, seed: int) -> Array:
    """A matrix that turns about the origin and shifts, in random directions."""
    axis, shift = np.random.default_rng(seed).normal(size=(2, 3))
    axis = axis / np.linalg.norm(axis) if dimensions == 3 else np.array([0, 0, np.sign(axis[2])])
    cross, angle = np.cross(np.eye(3), axis), np.radians(degrees)
    rotation = np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    matrix = np.eye(dimensions + 1)
    matrix[:-1, :-1] = rotation[:dimensions, :dimensions]
    matrix[:-1, -1] = millimetres * shift[:dimensions] / np.linalg.norm(shift[:dimensions])
    return matrix


def smooth_warp(dimensions: int, millimetres: float, seed: int) -> Motion:
    """A few waves of 120 to 200 mm, which move a point by about `millimetres`."""
    random, count = np.random.default_rng(seed), 6
    directions, pushes = random.normal(size=(2, count, dimensions))
    waves = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    waves *= 2 * np.pi / random.uniform(120, 200, (count, 1))
    pushes *= 1.1 * millimetres * np.sqrt(2) / np.linalg.norm(pushes)
    phases = random.uniform(0, 2 * np.pi, count)
    return lambda points: points + np.sin(points @ waves.T + phases) @ pushes


def moved_head(shape: Sequence[int], motion: Motion, seed: int = 0) -> Pair:
    """Colin27 twice on a grid that spans 256 x 256 x 192 mm, each time with its own noise."""
    source = faded(colin27(len(shape)))
    matrix = centred(shape, list(np.divide([192, 256, 256][-len(shape) :], shape)))
    fixed, moving = (sampled(source, shape, matrix, m) for m in (motion, lambda points: points))
    points = points_in(fixed, HEAD)
    return Pair(noisy(fixed, NOISE, seed), noisy(moving, NOISE, seed + 1), points, motion(points))


def enlarged(scan: Scan, shape: Sequence[int], seed: int) -> Scan:
    """Between the same corner voxels, interpolated linearly, with new noise."""
    voxels, steps = scan.voxels, np.subtract(scan.voxels.shape, 1) / np.subtract(shape, 1)
    for axis in reversed(range(len(shape))):
        at = np.arange(shape[axis]) * steps[axis]
        low = np.minimum(at.astype(int), voxels.shape[axis] - 2)
        rise = np.diff(voxels, axis=axis).take(low, axis)
        rise *= (at - low).astype(np.float32).reshape(-1, *[1] * (len(shape) - 1 - axis))
        voxels = np.add(voxels.take(low, axis), rise, out=rise)
    return noisy(Scan(voxels, scan.matrix @ np.diag([*steps, 1])), NOISE, seed)


def enlarged_pair(pair: Pair, shape: Sequence[int]) -> Pair:
    """On a finer grid, in far less time than `moved_head` takes for one."""
    fixed, moving = enlarged(pair.fixed, shape, 10), enlarged(pair.moving, shape, 11)
    return Pair(fixed, moving, pair.points, pair.truth)


def points_in(scan: Scan, threshold: float) -> Array:
    inside = np.argwhere(scan.voxels > threshold)
    return scan.world(inside[np.random.default_rng(0).integers(len(inside), size=2000)])


@functools.cache
def rigid_pair(shape: tuple[int, ...], seed: int = 1) -> Pair:
    """Moved by 10° and 10 mm."""
    matrix = rigid_motion(len(shape), 10, 10, seed)
    return moved_head(shape, functools.partial(scans.mapped, matrix), seed)


@functools.cache
def warped_pair(shape: tuple[int, ...], seed: int = 1) -> Pair:
    """Warped by about 3 mm."""
    return moved_head(shape, smooth_warp(len(shape), 3, seed), seed)


def nirep(subject: int) -> tuple[Scan, Scan]:
    """A brain and its labels."""
    name = f"registration/nirep/na0{subject}"
    return scans.load(f"{name}.nii.gz"), scans.load(f"{name}_seg.nii.gz")


def dice(a: Array, b: Array) -> float:
    return float(
        2 * np.count_nonzero(np.logical_and(a, b)) / (np.count_nonzero(a) + np.count_nonzero(b))
    )


def mean_dice(truth: Array, found: Array) -> float:
    """Over the labels that both have, without the background."""
    table = np.bincount((256 * truth.astype(int) + found).ravel(), minlength=1 << 16).reshape(
        256, 256
    )
    sizes = np.array([table.sum(0), table.sum(1)])[:, 1:]
    shared = sizes.all(0)
    return float(np.mean(2 * table.diagonal()[1:][shared] / sizes.sum(0)[shared]))


@dataclass(frozen=True)
class Region:
    """An image with a seed, which indexes its array, a window, and the true mask."""

    scan: Scan
    seed: tuple[int, ...]
    window: tuple[float, float]
    truth: Array


def folded_ball(shape: Sequence[int]) -> Region:
    """A ball with deep folds and noise, as 16-bit voxels on a grid that spans 200 mm."""
    spacing = np.divide(200, shape)
    axes = [
        (s * (np.arange(n) - (n - 1) / 2)).astype("f4") for n, s in zip(shape, spacing, strict=True)
    ]
    voxels, truth = np.empty(shape, np.int16), np.empty(shape, bool)
    random = np.random.default_rng(0)
    for index, first in enumerate(axes[0]):
        at = [first, *np.meshgrid(*axes[1:], indexing="ij", sparse=True)]
        radius = np.sqrt(sum(x**2 for x in at)) + np.float32(1e-6)
        folds = functools.reduce(np.multiply, (np.cos(7 * x / radius) for x in at))
        truth[index] = radius < 45 + 15 * folds
        voxels[index] = 40 + 60 * truth[index] + 8 * random.standard_normal(shape[1:], np.float32)
    scan = Scan(voxels, centred(shape, list(spacing)))
    return Region(scan, tuple(n // 2 for n in shape), (70, 130), truth)


@functools.cache
def region(name: str) -> Region:
    """One of `scans.segmentation_cases()`."""
    case = scans.segmentation_cases()[name]
    scan = scans.load(f"segmentation/{case['image']}")
    if deviation := case.get("add_rician_noise_sigma"):
        real, imaginary = noisy(scan, deviation, 0), noisy(scan.like(0 * scan.voxels), deviation, 1)
        scan = scan.like(np.hypot(real.voxels, imaginary.voxels))
    truth = np.isin(scans.load(f"segmentation/{case['truth']}").voxels, case["labels"])
    return Region(scan, tuple(case["seed"][::-1]), tuple(case["window"]), truth)
