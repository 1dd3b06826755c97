"""`voxkiln register`."""

from __future__ import annotations

import argparse
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from ..grid import Grid, to_4x4
from ..host_image import HostImage
from ..io.errors import FileError
from ..io.images import image_files, write_image
from ..io.transforms import transform_files, write_transform
from ..registration import Method, Model, Preset, Registration, finds_field
from . import transforms
from .arguments import add_output, given, one_of, path
from .inputs import Inputs, add_image_choices
from .session import Session

_MASKS = ("fixed-mask", "moving-mask")
_REPORTED = (
    "iterations",
    "converged",
    "metric_before",
    "metric_after",
    "overlap",
    "least_jacobian",
)


def describe(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("fixed", metavar="FIXED", type=path, help="An image file or a DICOM folder")
    add("moving", metavar="MOVING", type=path, help="Likewise")
    add_output(
        parser, "The transform from fixed to moving points (.h5, .tfm, .lta, .fsl, or a warp image)"
    )
    add(
        "--transform",
        **one_of(*get_args(Model)),
        help="Default: rigid, or deformable with --method or --preset",
    )
    add("--metric", **one_of("ssd", "lncc", "mi"), help="Default: lncc, for any two contrasts")
    add("--method", **one_of(*get_args(Method)), help="How a field is found. Default: elastic")
    add("--preset", **one_of(*get_args(Preset)), help="Default: same-subject")
    add("--smoothness", type=float, help="Multiplies the field's stiffness. Default: 1")
    add("--fixed-mask", type=path, help="Only voxels where this is not zero count")
    add("--moving-mask", type=path, help="Likewise")
    add("--initial", type=path, help="A linear transform to start from")
    add("--no-search", dest="search", action="store_false", help="Try only the given start")
    add("--resampled", type=path, help="Write the moving image on the fixed grid")
    transforms.add_resampling(parser)
    add("--inverse", type=path, help="Write the inverse transform")
    add("--jacobian", type=path, help="Write the Jacobian determinant on the fixed grid")
    transforms.add_matrix_format(parser)
    add_image_choices(parser, "fixed", "moving", *_MASKS)


def run(arguments: argparse.Namespace, session: Session) -> None:
    options = given(arguments, "transform", "metric", "method", "preset", "smoothness", "search")
    outputs, meaning = session.outputs, arguments.matrix_format
    has_field = finds_field(**options)
    inputs = Inputs(arguments, session)
    fixed, moving = inputs.read("fixed"), inputs.read("moving")
    masks = {role: mask for role in _MASKS if (mask := inputs.read_if_given(role))}
    inputs.require_choices_used()
    grid = fixed.grid
    for name, start in (arguments.output, grid), (arguments.inverse, moving.grid):
        if name:
            outputs.reserve(transform_files(name, has_field, start, meaning))
    if arguments.resampled:
        resampler = transforms.plan_resampling(
            arguments.resampled, arguments, session, moving, grid
        )
    if arguments.jacobian:
        outputs.reserve(image_files(arguments.jacobian, grid.shape, grid.matrix, np.float32))
    initial = _initial(arguments, session, grid, moving.grid)

    with session.timed():
        on_device = {role: inputs.upload(role, mask) for role, mask in masks.items()}
        registration = Registration(
            inputs.upload("fixed", fixed), fixed_mask=on_device.get("fixed-mask"), **options
        )
        registration.start(inputs.upload("moving", moving), on_device.get("moving-mask"), initial)
        registration.run(progress=session.progress)
        transform = registration.transform
        # Two pictures give ITK's 2D transforms.
        transform.dimensions = max(len(grid.shape), len(moving.grid.shape))
        found = [(arguments.output, transform, grid, moving.grid)]
        report = registration.report
        session.report.update({key: getattr(report, key) for key in _REPORTED})
        if arguments.inverse:
            inverse, residual = transform.inverse(moving.grid)
            found.append((arguments.inverse, inverse, moving.grid, grid))
            transforms.report_residual(session, residual)
        if arguments.resampled:
            resampled = resampler.through(transform)
        if arguments.jacobian:
            jacobian = HostImage(transform.jacobian(grid).numpy(), grid.matrix)

    for name, mapping, start, end in found:
        write_transform(
            name, mapping, fixed=start, moving=end, matrix_format=meaning, outputs=outputs
        )
    if arguments.resampled:
        transforms.write_resampled(arguments.resampled, resampled, session)
    if arguments.jacobian:
        write_image(arguments.jacobian, jacobian, outputs=outputs)


def _initial(
    arguments: argparse.Namespace, session: Session, fixed: Grid, moving: Grid
) -> NDArray[np.float64] | None:
    if not arguments.initial:
        return None
    chain = transforms.read_transform(arguments.initial, arguments, session, fixed, moving)
    if not chain.is_linear:
        raise FileError(f"{arguments.initial}: an initial transform must be linear")
    return to_4x4("initial", chain.joined().matrix, chain.dimensions)
