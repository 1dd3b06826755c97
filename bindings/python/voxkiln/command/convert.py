"""`voxkiln convert`."""

from __future__ import annotations

import argparse

from ..io.transforms import transform_files, write_transform
from . import transforms
from .arguments import UsageError, add_output
from .inputs import Inputs
from .session import Session


def describe(parser: argparse.ArgumentParser) -> None:
    transforms.add_chain(parser)
    add_output(parser, "The transform (.h5, .tfm, .mat, .lta, .fsl, or a warp image)")
    transforms.add_spaces(parser)


def run(arguments: argparse.Namespace, session: Session) -> None:
    fixed, moving = transforms.read_spaces(Inputs(arguments, session))
    chain = transforms.read_chain(arguments, session, fixed, moving)
    if chain.needs_grid and fixed is None:
        raise UsageError("a B-spline, or two fields, become one field on the grid of --reference")
    name, meaning = arguments.output, arguments.matrix_format
    session.outputs.reserve(transform_files(name, not chain.is_linear, fixed, meaning))
    with session.timed():
        transform = chain.joined(fixed)
    write_transform(
        name, transform, fixed=fixed, moving=moving, matrix_format=meaning, outputs=session.outputs
    )
