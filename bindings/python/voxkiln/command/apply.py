"""`voxkiln apply`."""

from __future__ import annotations

import argparse

from ..io.errors import about
from . import transforms
from .arguments import add_output, path
from .inputs import Inputs, add_image_choices
from .session import Session


def describe(parser: argparse.ArgumentParser) -> None:
    transforms.add_chain(parser)
    parser.add_argument(
        "moving", metavar="MOVING", type=path, help="An image file or a DICOM folder; it may be 4D"
    )
    parser.add_argument(
        "--reference", type=path, required=True, help="An image with the grid of the result"
    )
    add_output(parser, "The resampled image")
    transforms.add_resampling(parser)
    add_image_choices(parser, "moving", "reference")


def run(arguments: argparse.Namespace, session: Session) -> None:
    inputs = Inputs(arguments, session)
    grid = inputs.read("reference", all_volumes=True).grid
    moving = inputs.read("moving", all_volumes=True)
    inputs.require_choices_used()
    resampler = transforms.plan_resampling(arguments.output, arguments, session, moving, grid)
    chain = transforms.read_chain(arguments, session, grid, moving.grid)
    with session.timed():
        transform = chain.joined(grid)
        with about(arguments.moving):
            resampled = resampler.through(transform, session.progress)
    transforms.write_resampled(arguments.output, resampled, session)
