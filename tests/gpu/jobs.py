"""Small cases that between them reach every kernel, in the variants that users do.

Only their pipelines matter. Calls whose results the host does not look at are dry runs, in which
kernels are recorded and not run.
"""

import ctypes
import itertools
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

import voxkiln
from voxkiln import _calls
from voxkiln._library import c

DryRun = Callable[[], AbstractContextManager[None]]
Shape = tuple[int, ...]

# The least that have two pyramid levels.
PLANE, VOLUME = (48, 48), (16, 16, 48)
VOXEL_TYPES = ("uint8", "int16", "float32")
METRICS = ("ssd", "lncc", "mi")
DEFORMATIONS: list[dict[str, Any]] = [
    *({"preset": "same-subject", "metric": metric} for metric in METRICS),
    *({"preset": "inter-subject", "metric": metric} for metric in METRICS),
    {"method": "gradient-flow"},
]
TOLERANCES = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)
# Each side has an FFT of its own, whose length also depends on the tolerance. A thin image has a
# long one at little cost.
FFT_IMAGES = {(400, 400): 1e-1, (512, 16): 1e-3, (128, 128, 128): 1e-3, (256, 16, 256): 1e-3}
# Their FFTs have twice these lengths.
TOEPLITZ_IMAGES = [(256, 256), (1024, 16), (16, 2048)]
COILS = 4


def texture(shape: Shape, shift: float = 0) -> NDArray[np.float32]:
    """Smooth waves from 0 to 100, brightest at the centre."""
    offsets = [x - side // 2 - shift for x, side in zip(np.indices(shape), shape, strict=True)]
    waves = sum(np.cos(x / (2 + axis)) for axis, x in enumerate(offsets)) / len(shape)
    return np.asarray(50 + 50 * waves, np.float32)


def centre(shape: Shape) -> Shape:
    return tuple(side // 2 for side in shape)


def trajectory(shape: Shape, samples: int) -> NDArray[np.float64]:
    return np.random.default_rng(0).uniform(-0.5, 0.5, (samples, len(shape))) * shape


def registration(device: voxkiln.Device, _: DryRun) -> None:
    for shape in PLANE, VOLUME:
        fixed, moving = texture(shape), texture(shape, 0.5)
        for metric in METRICS:
            voxkiln.register(fixed, moving, transform="affine", metric=metric, device=device)
        for options in DEFORMATIONS:
            voxkiln.register(fixed, moving, transform="deformable", device=device, **options)
        mask = fixed > 10
        for dtype in VOXEL_TYPES:
            pair = fixed.astype(dtype), moving.astype(dtype)
            voxkiln.register(*pair, fixed_mask=mask, moving_mask=mask, device=device)


def compose_with_itself(transform: voxkiln.Transform, grid: voxkiln.Grid) -> None:
    nodes = c.geometry(grid.shape, tuple(np.eye(4).flat))
    _calls.Handle("transform", c.transform_compose, transform, transform, ctypes.byref(nodes))


def transforms(device: voxkiln.Device, dry_run: DryRun) -> None:
    grid = voxkiln.Grid(VOLUME, np.eye(4))
    for field in None, (grid, np.zeros((*VOLUME, 3))):
        transform = voxkiln.Transform(np.eye(4), field, device=device)
        transform.inverse(grid)
        transform.jacobian(grid)
        transform(np.zeros(3))
        compose_with_itself(transform, grid)
        with dry_run():
            transform.field()
            for dtype in VOXEL_TYPES:
                for interpolation in "linear", "nearest", "cubic", "label":
                    transform.resample(np.zeros(VOLUME, dtype), grid, interpolation)


def segmentation(device: voxkiln.Device, _: DryRun) -> None:
    for shape in PLANE, VOLUME:
        image, seeds, window = texture(shape), [centre(shape)], (70, 100)
        variants: list[dict[str, Any]] = [
            {"seeds": seeds},
            {"seeds": [voxkiln.Sphere(centre(shape), 2)], "window": window, "smoothing": 1},
            {"seeds": seeds, "window": window, "barrier": image < 80, "region": image > 60},
            {"seeds": seeds, "window": window, "leak_radius": 1},
            {"seeds": seeds, "edge_threshold": 10},
            {"seeds": seeds, "edge_threshold": 10, "smoothing": 1, "barrier": image < 80},
            {"seeds": seeds, "speed": image - 70},
            {"seed_mask": image > 95},
        ]
        for dtype in "int16", "float32":
            context = voxkiln.Segmentation(image.astype(dtype), device=device)
            for options in variants:
                context.start(**options)
                context.run()
            for method in "fill", "level-set":
                context.start(seeds, window, method=method)
                context.run(steps=2)
                context.mask(), context.field(), context.take_changes(), context.report


def zeros(plan: voxkiln.Nufft, *shape: int) -> voxkiln.Buffer:
    """An operand. One that a dry run had written would be refused, as it may not be finite."""
    return voxkiln.Buffer(np.zeros(shape, np.complex64), device=plan.device)


def both_ways(plan: voxkiln.Nufft, dry_run: DryRun, frames: int = 1) -> None:
    images = zeros(plan, frames, *plan.shape)
    samples = zeros(plan, frames, *plan.coil_shape, *plan.sample_shape)
    with dry_run():
        plan.forward(images)
        plan.adjoint(samples)


def interpolators(device: voxkiln.Device, dry_run: DryRun) -> None:
    for shape in (64, 64), (16, 16, 16):
        by_width = {}
        for samples, tolerance in itertools.product((1000, 10_000), TOLERANCES):
            points = trajectory(shape, samples)
            plan = voxkiln.Nufft(points, shape, tolerance=tolerance, device=device)
            by_width[plan.info.taps] = plan
        for plan in by_width.values():
            both_ways(plan, dry_run)
            plan.set_weights(np.ones(plan.sample_shape))
            both_ways(plan, dry_run, frames=COILS)


def ffts(device: voxkiln.Device, dry_run: DryRun) -> None:
    for shape, tolerance in FFT_IMAGES.items():
        plan = voxkiln.Nufft(trajectory(shape, 1000), shape, tolerance=tolerance, device=device)
        both_ways(plan, dry_run)
    for shape in TOEPLITZ_IMAGES:
        plan = voxkiln.Nufft(trajectory(shape, 3 * math.prod(shape)), shape, device=device)
        plan.set_coil_maps(np.ones((COILS, *shape)))
        image = zeros(plan, *shape)
        with dry_run():
            plan.normal(image)


def reconstruction(device: voxkiln.Device, _: DryRun) -> None:
    for shape in (16, 16), (8, 8, 8):
        # So many that bricks are crowded, and that Toeplitz embedding pays.
        points = trajectory(shape, 10_000)
        plan = voxkiln.Nufft(points, shape, device=device)
        maps = np.ones((COILS, *shape))
        plan.set_coil_maps(maps)
        kspace = plan.forward(texture(shape))
        plan.normal(texture(shape))
        for given in maps, None:
            plan.set_coil_maps(given)
            for method in "gridding", "cg", "tv":
                voxkiln.Reconstruction(plan, kspace, method=method, iterations=2).run()
        voxkiln.Buffer.zeros(shape, device=device).magnitude()


JOBS: dict[str, Callable[[voxkiln.Device, DryRun], None]] = {
    job.__name__: job
    for job in (registration, reconstruction, segmentation, transforms, interpolators, ffts)
}
