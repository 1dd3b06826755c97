"""`voxkiln map`."""

from __future__ import annotations

import argparse
import dataclasses

import numpy as np

from ..io.errors import FileError
from ..io.points import Points, points_file, read_points, write_points
from . import transforms
from .arguments import numbers, path
from .inputs import Inputs
from .session import Session

# In millimetres.
_IN_PLANE = 1e-3


def describe(parser: argparse.ArgumentParser) -> None:
    transforms.add_chain(parser)
    points = parser.add_mutually_exclusive_group(required=True)
    points.add_argument(
        "--point", **numbers(float, "X,Y[,Z]"), action="append", help="In LPS; may be repeated"
    )
    points.add_argument("--points", type=path, help="A file: .csv, .tsv, .mrk.json or .fcsv")
    parser.add_argument("-o", "--output", type=path, help="Write the mapped points to such a file")
    transforms.add_spaces(parser)


def run(arguments: argparse.Namespace, session: Session) -> None:
    if arguments.points:
        points = read_points(arguments.points)
        session.outputs.protect([arguments.points])
        lengths = [points.positions.shape[1]] * len(points.positions)
    else:
        lengths = list(map(len, arguments.point))
        points = Points(np.array([(*point, 0)[: max(lengths)] for point in arguments.point]))
    if arguments.output:
        session.outputs.reserve([points_file(arguments.output)])
    fixed, moving = transforms.read_spaces(Inputs(arguments, session))
    chain = transforms.read_chain(arguments, session, fixed, moving)
    with session.timed():
        count = points.positions.shape[1]
        mapped = chain(np.pad(points.positions, [(0, 0), (0, 3 - count)]))
    if arguments.points and not np.allclose(mapped[:, count:], 0, atol=_IN_PLANE):
        raise FileError(
            f"{arguments.points}: its points have no z, and the transform takes them out of the "
            "plane; add a column z"
        )
    mapped = mapped[:, :count]
    listed = zip(mapped.tolist(), lengths, strict=True)
    session.report["points"] = [point[:length] for point, length in listed]
    if arguments.output:
        points = dataclasses.replace(points, positions=mapped)
        write_points(arguments.output, points, outputs=session.outputs)
