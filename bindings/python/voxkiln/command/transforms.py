"""What the subcommands that take or apply transforms share."""

from __future__ import annotations

import argparse
from typing import get_args

from ..chain import Chain
from ..grid import Grid
from ..host_image import HostImage
from ..io.errors import about
from ..io.images import image_files, write_image
from ..io.resampling import Resampler
from ..io.transforms import MatrixFormat, read_transform_and_files
from ..labels import Interpolation
from ..transform import Residual
from .arguments import UsageError, at_least, one_of, path
from .inputs import Inputs, add_image_choices
from .session import Session


def add_matrix_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--matrix-format",
        **one_of(*get_args(MatrixFormat)),
        help="What a file of 4x4 numbers means: FSL's matrix, or fixed to moving points in RAS, as "
        "in NiftyReg and greedy. Default: fsl, when a .mat or .fsl is read",
    )


def add_chain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "transforms",
        metavar="TRANSFORM",
        nargs="+",
        type=path,
        help="From fixed to moving points. A point passes through several in turn, as in ANTs",
    )
    parser.add_argument("--invert", action="store_true", help="Take the inverse of the whole")
    parser.add_argument(
        "--invert-part",
        metavar="N",
        type=at_least(1),
        action="append",
        default=[],
        help="Take the inverse of the Nth transform, from one; may be repeated",
    )
    add_matrix_format(parser)


def add_spaces(parser: argparse.ArgumentParser) -> None:
    """For the subcommands that need images only for their grids."""
    parser.add_argument("--reference", type=path, help="The image in which the points start")
    parser.add_argument("--moving", type=path, help="The image in which they end")
    add_image_choices(parser, "reference", "moving")


def read_spaces(inputs: Inputs) -> tuple[Grid | None, Grid | None]:
    reference, moving = (inputs.read_if_given(role, True) for role in ("reference", "moving"))
    inputs.require_choices_used()
    return reference.grid if reference else None, moving.grid if moving else None


def read_transform(
    name: str,
    arguments: argparse.Namespace,
    session: Session,
    fixed: Grid | None,
    moving: Grid | None,
) -> Chain:
    geometry = dict(arguments.geometry).get("")
    chain, files = read_transform_and_files(
        name, fixed, moving, arguments.matrix_format, geometry, session.device
    )
    session.outputs.protect(files)
    return chain


def read_chain(
    arguments: argparse.Namespace, session: Session, fixed: Grid | None, moving: Grid | None
) -> Chain:
    """The chain as it acts, with its inversions: from `fixed` points to `moving` ones."""
    names, inverted = arguments.transforms, set(arguments.invert_part)
    if any(number > len(names) for number in inverted):
        raise UsageError(f"--invert-part {max(inverted)}: there is no such transform")
    links, residuals = [], []
    for number, name in enumerate(names, 1):
        is_inverted = arguments.invert != (number in inverted)
        # The images at the ends of the whole tell nothing of those within a chain.
        ends = (fixed, moving) if len(names) == 1 else (None, None)
        link = read_transform(name, arguments, session, *ends[:: -1 if is_inverted else 1])
        if is_inverted:
            with about(name), session.timed():
                link, residual = link.inverse()
            residuals.append(residual)
        links.append(link)
    if residuals:
        report_residual(session, Residual.total(residuals))
    return Chain(links[:: -1 if arguments.invert else 1])


def report_residual(session: Session, residual: Residual) -> None:
    session.report.update(inverse_residual_mean=residual.mean, inverse_residual_max=residual.max)


def add_resampling(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--interpolation",
        **one_of(*get_args(Interpolation)),
        help="Default: label for a label map, and otherwise linear",
    )
    parser.add_argument(
        "--outside", type=float, default=0, help="The value outside the moving image. Default: 0"
    )


def plan_resampling(
    name: str, arguments: argparse.Namespace, session: Session, moving: HostImage, grid: Grid
) -> Resampler:
    resampler = Resampler(moving, grid, arguments.interpolation, arguments.outside)
    files = image_files(name, resampler.shape, resampler.grid.matrix, resampler.dtype, "rounded")
    session.outputs.reserve(files)
    return resampler


def write_resampled(name: str, image: HostImage, session: Session) -> None:
    write_image(name, image, floats="rounded", outputs=session.outputs)
