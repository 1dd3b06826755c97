"""Trajectories, phantoms, the direct sum and BART's files, for benchmarks and tests.

Trajectories are in cycles per field of view, with a coordinate for each axis of the image.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scans import Array
from voxkiln.io.bart import read_bart, write_bart

# The modified Shepp-Logan phantom: value, half axes in x, y and z, centre, and turn about z.
_ELLIPSOIDS = [
    (1.0, 0.69, 0.92, 0.81, 0, 0, 0, 0),
    (-0.8, 0.6624, 0.874, 0.78, 0, -0.0184, 0, 0),
    (-0.2, 0.11, 0.31, 0.22, 0.22, 0, 0, -18),
    (-0.2, 0.16, 0.41, 0.28, -0.22, 0, 0, 18),
    (0.1, 0.21, 0.25, 0.41, 0, 0.35, -0.15, 0),
    (0.1, 0.046, 0.046, 0.05, 0, 0.1, 0.25, 0),
    (0.1, 0.046, 0.046, 0.05, 0, -0.1, 0.25, 0),
]


def shepp_logan(side: int | Sequence[int]) -> Array:
    """A cube, or any shape. In 2D it is the plane through the small ellipsoids."""
    shape = (side,) * 3 if isinstance(side, int) else side
    axes = np.meshgrid(*[np.linspace(-1, 1, n) for n in shape], indexing="ij", sparse=True)
    z, y, x = [np.array(0.25), *axes][-3:]
    image = np.zeros(shape, np.complex64)
    for value, a, b, c, x0, y0, z0, degrees in _ELLIPSOIDS:
        turned = (x - x0 + 1j * (y - y0)) * np.exp(-1j * np.radians(degrees))
        image += value * (
            (turned.real / a) ** 2 + (turned.imag / b) ** 2 + ((z - z0) / c) ** 2 <= 1
        )
    return image


def radial(shape: Sequence[int], spokes: int, points: int) -> Array:
    """Spokes through the centre, evenly spread over the circle or the sphere."""
    number = np.arange(spokes)
    height = (number + 0.5) / spokes if len(shape) == 3 else 0 * number
    angle = np.pi * number * ((3 - np.sqrt(5)) if len(shape) == 3 else 1 / spokes)
    ring = np.sqrt(1 - height**2)
    directions = np.stack([height, ring * np.sin(angle), ring * np.cos(angle)], -1)[
        :, -len(shape) :
    ]
    along = np.arange(points) / points - 0.5
    return np.asarray(directions[:, None] * along[:, None] * shape, np.float32)


def spiral(shape: Sequence[int], arms: int, points: int) -> Array:
    """Archimedean spirals, stacked along the first axis in 3D."""
    radius = np.sqrt(np.arange(points) / points) / 2
    turns = radius * shape[-1] / arms + np.arange(arms)[:, None] / arms
    plane = radius[:, None] * np.stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)], -1)
    if len(shape) == 3:
        heights = np.arange(shape[0]) / shape[0] - 0.5
        plane = np.concatenate([np.insert(plane, 0, height, axis=-1) for height in heights])
    return np.asarray(plane * shape, np.float32)


def stack_of_stars(shape: Sequence[int], spokes: int, points: int) -> Array:
    """The same spokes in each plane along the first axis."""
    star = radial(shape[1:], spokes, points)
    return np.concatenate([np.insert(star, 0, z - shape[0] // 2, axis=-1) for z in range(shape[0])])


def scattered(shape: Sequence[int], groups: int, points: int) -> Array:
    """Uniformly random, in no order."""
    shares = np.random.default_rng(0).uniform(-0.5, 0.5, (groups, points, len(shape)))
    return np.asarray(shares * shape, np.float32)


def noise(shape: Sequence[int], seed: int) -> Array:
    """Complex, of deviation 1."""
    parts = np.random.default_rng(seed).standard_normal((*shape, 2), np.float32)
    return parts.view(np.complex64)[..., 0] / np.float32(np.sqrt(2))


def coil_maps(shape: Sequence[int], coils: int) -> Array:
    """Smooth maps of coils in a ring, whose squares sum to 1."""
    *_, y, x = np.meshgrid(*[np.linspace(-1, 1, side) for side in shape], indexing="ij")
    offsets = np.array([x + 1j * y - 1.5 * np.exp(2j * np.pi * c / coils) for c in range(coils)])
    return np.asarray(1 / offsets / np.linalg.norm(1 / offsets, axis=0), np.complex64)


def direct_sum(trajectory: Array, image: Array) -> Array:
    """The forward transform by its definition, in double precision."""
    points = trajectory.reshape(-1, image.ndim).astype(np.float64)
    waves = [
        np.exp(-2j * np.pi * np.outer(points[:, axis], np.arange(side) - side // 2) / side)
        for axis, side in enumerate(image.shape)
    ]
    sums = waves[0] @ image.reshape(len(image), -1)
    for wave in waves[1:]:
        sums = np.einsum("mn,mnr->mr", wave, sums.reshape(*wave.shape, -1))
    return np.asarray(sums.reshape(trajectory.shape[:-1]) / np.sqrt(image.size))


def direct_adjoint(
    trajectory: Array, samples: Array, shape: Sequence[int], indices: Sequence[Array]
) -> Array:
    """The adjoint by its definition, at the voxels that some indices along each axis span."""
    points, values = trajectory.reshape(-1, len(shape)), samples.ravel()
    sums, block = np.zeros([len(along) for along in indices], np.complex128), 1 << 13
    for first in range(0, len(points), block):
        waves = []
        for k, along, side in zip(points[first : first + block].T, indices, shape, strict=True):
            turns = np.outer((along - side // 2) / side, k)
            angles = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
            waves.append(np.cos(angles) + 1j * np.sin(angles))
        terms = values[first : first + block]
        for wave in waves[:-1]:
            terms = terms[..., None, :] * wave
        sums += terms @ waves[-1].T
    return np.asarray(sums / np.sqrt(np.prod(shape)))


def scaled_error(found: Array, truth: Array) -> float:
    """The relative error after the best factor, as each peer has a scale of its own."""
    found = found.astype(np.complex128)
    return relative_error(found * np.vdot(found, truth) / np.vdot(found, found), truth)


def relative_error(found: Array, truth: Array) -> float:
    return float(np.linalg.norm(found - truth) / np.linalg.norm(truth))


def write_cfl(path: Path, array: Array) -> Path:
    """BART's first dimension is the array's last axis."""
    write_bart(path, array.T)
    return path


def read_cfl(path: Path) -> Array:
    """Without the axes of length 1."""
    return read_bart(path).T.squeeze()


def write_trajectory(path: Path, trajectory: Array) -> Path:
    """As BART has it: x, y and z for each sample."""
    xyz = np.zeros((*trajectory.shape[:-1], 3))
    xyz[..., : trajectory.shape[-1]] = trajectory[..., ::-1]
    return write_cfl(path, xyz)
