"""`voxkiln nufft`."""

from __future__ import annotations

import argparse

from ..buffer import Buffer
from ..io.bart import bart_files, write_bart
from .arguments import path
from .encoding import (
    MAPS,
    TRAJECTORY,
    Plans,
    add_encoding,
    blank,
    download,
    read_input,
    required_size,
    stated_size,
    upload,
)
from .session import Session


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trajectory", type=path, metavar="TRAJ", help=TRAJECTORY)
    parser.add_argument(
        "input", type=path, metavar="IN", help="A BART pair: images, or k-space for --adjoint"
    )
    add_encoding(parser)
    direction = parser.add_mutually_exclusive_group()
    direction.add_argument(
        "--adjoint", action="store_true", help="From k-space to images. It needs --size"
    )
    direction.add_argument("--normal", action="store_true", help="Forward and then adjoint")
    parser.add_argument("--maps", type=path, help=MAPS)
    parser.add_argument("--weights", type=path, help="A real factor for each sample")


def run(arguments: argparse.Namespace, session: Session) -> None:
    size = required_size(arguments, "--adjoint") if arguments.adjoint else stated_size(arguments)
    session.outputs.reserve(bart_files(arguments.output))
    trajectory = read_input(arguments.trajectory, session)
    operand = read_input(arguments.input, session)
    plans = Plans(arguments, session, trajectory, size or operand.space)
    (plans.require_kspace if arguments.adjoint else plans.require_images)(operand)

    # Without maps, each coil is transformed by itself.
    coils = (plans.maps or operand).coils
    images = plans.shape if plans.maps else (coils, *plans.shape)
    samples = (coils, trajectory.samples)
    gives_images = arguments.adjoint or arguments.normal
    if gives_images:
        result = blank(arguments.output, plans.size, 1 if plans.maps else coils, operand.frames)
    else:
        result = blank(arguments.output, plans.sample_space, coils, operand.frames)

    with session.timed() as device:
        transformed = Buffer.zeros(images if gives_images else samples, device=device)
        for frame in range(operand.frame_count):
            nufft = plans.at(frame)
            if arguments.adjoint:
                nufft.adjoint(upload(operand, frame, samples, device), transformed)
            else:
                apply = nufft.normal if arguments.normal else nufft.forward
                apply(upload(operand, frame, images, device), transformed)
            download(transformed, result, frame)
            session.progress((frame + 1) / operand.frame_count)
    write_bart(result.name, result.values, outputs=session.outputs)
    session.report["plan_bytes"] = plans.memory(coils)
