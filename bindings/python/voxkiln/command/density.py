"""`voxkiln density`."""

from __future__ import annotations

import argparse

from ..io.bart import bart_files, write_bart
from .arguments import path
from .encoding import TRAJECTORY, Plans, add_encoding, blank, read_input, required_size
from .session import Session


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trajectory", type=path, metavar="TRAJ", help=TRAJECTORY)
    add_encoding(parser)


def run(arguments: argparse.Namespace, session: Session) -> None:
    size = required_size(arguments, "density")
    session.outputs.reserve(bart_files(arguments.output))
    trajectory = read_input(arguments.trajectory, session)
    plans = Plans(arguments, session, trajectory, size)
    result = blank(arguments.output, plans.sample_space, 1, trajectory.frames)
    with session.timed():
        for frame in range(result.frame_count):
            result.frame(frame).reshape(-1)[:] = plans.at(frame).density_compensation()
            session.progress((frame + 1) / result.frame_count)
    write_bart(result.name, result.values, outputs=session.outputs)
