"""`voxkiln segment`."""

from __future__ import annotations

import argparse
import logging

import numpy as np

from .._calls import ArgumentError
from ..host_image import HostImage
from ..io.errors import FileError
from ..io.images import image_files, write_image
from ..segmentation import Segmentation, Sphere
from .arguments import add_output, given, numbers, one_of, path
from .inputs import Inputs, add_image_choices
from .session import Session

_OVERLAYS = ("seed-mask", "barrier", "region", "speed")
_OPTIONS = ("window", "edge_threshold", "method", "leak_radius", "smoothing", "surface_smoothness")


def describe(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", metavar="IMAGE", type=path, help="An image file or a DICOM folder")
    add_output(parser, "The mask: 1 inside, 0 outside")
    add(
        "--seed",
        **numbers(int, "I,J[,K]"),
        action="append",
        default=[],
        help="A voxel index, from zero; may be repeated",
    )
    add(
        "--seed-radius", type=float, default=0, help="Make each seed a sphere of this radius, in mm"
    )
    add("--seed-mask", type=path, help="Also start wherever this is not zero")
    speed = parser.add_mutually_exclusive_group().add_argument
    speed(
        "--window",
        **numbers(float, "LOW,HIGH", most=2),
        help="Grow in these intensities. Default: estimated around the seeds",
    )
    speed("--edge-threshold", type=float, help="Or grow where the gradient per mm is below this")
    speed("--speed", type=path, help="Or grow where this image, from -1 to 1, is positive")
    add("--method", **one_of("fill", "level-set"), help="Default: fill")
    add("--leak-radius", type=float, help="Cross no bridge with a smaller radius, in mm")
    add("--smoothing", type=float, help="Smooth the image by a Gaussian of this deviation, in mm")
    add(
        "--surface-smoothness",
        type=float,
        help="The radius of curvature that stops the front, in mm",
    )
    add("--barrier", type=path, help="Never enter where this is not zero")
    add("--region", type=path, help="Never leave where this is not zero")
    add("--field", type=path, help="Write the field whose zero level is the surface")
    add_image_choices(parser, "image", *_OVERLAYS)


def run(arguments: argparse.Namespace, session: Session) -> None:
    inputs, outputs = Inputs(arguments, session), session.outputs
    image = inputs.read("image")
    overlays = {role: overlay for role in _OVERLAYS if (overlay := inputs.read_if_given(role))}
    inputs.require_choices_used()
    for role, overlay in overlays.items():
        if overlay.grid.misses(image.grid):
            raise FileError(f"{inputs.path(role)}: it lies wholly outside {arguments.image}")
    shape, matrix = image.voxels.shape, image.matrix
    outputs.reserve(image_files(arguments.output, shape, matrix, np.uint8))
    if arguments.field:
        outputs.reserve(image_files(arguments.field, shape, matrix, np.float32))
    if image.in_3d().voxels.shape[2] > 1 and any(len(index) == 2 for index in arguments.seed):
        raise ArgumentError("--seed: the image is 3D, so a seed is I,J,K")
    seeds = [Sphere((*index, 0)[:3], arguments.seed_radius) for index in arguments.seed]

    with session.timed():
        options = given(arguments, *_OPTIONS)
        for role, overlay in overlays.items():
            options[role.replace("-", "_")] = inputs.upload(role, overlay)
        segmentation = Segmentation(inputs.upload("image", image))
        segmentation.start(seeds, **options)
        segmentation.run(progress=session.progress)
        results = {arguments.output: segmentation.mask().numpy()}
        if arguments.field:
            results[arguments.field] = segmentation.field().numpy()

    for name, voxels in results.items():
        write_image(name, HostImage(voxels.reshape(shape), matrix), outputs=outputs)
    report = segmentation.report
    for seed in report.failed_seeds:
        logging.getLogger(__name__).warning("seed %d (counting from 0) could not grow", seed)
    session.report.update(
        iterations=len(report.history),
        converged=report.active == 0,
        updates=sum(report.history),
        voxels=report.voxels,
        volume=report.volume,
    )
    if arguments.edge_threshold is None and arguments.speed is None:
        session.report["window"] = report.window
    session.report.update(failed_seeds=report.failed_seeds, active_counts=report.history)
