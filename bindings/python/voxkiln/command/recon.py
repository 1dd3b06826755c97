"""`voxkiln recon`."""

from __future__ import annotations

import argparse
import math
import os
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..grid import from_4x4
from ..host_image import HostImage
from ..io.bart import bart_files, names_bart, write_bart
from ..io.bart_layout import BartArray
from ..io.errors import FileError
from ..io.images import image_files, names_image, write_image
from ..io.ismrmrd import RawScan, read_ismrmrd
from ..io.ismrmrd_units import UNITS as ISMRMRD_UNITS
from ..reconstruction import Reconstruction, ReconstructionReport
from .arguments import UsageError, at_least, given, numbers, one_of, path
from .encoding import (
    MAPS,
    TRAJECTORY,
    UNITS,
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
    add = parser.add_argument
    add("trajectory", type=path, metavar="TRAJ", help=f"{TRAJECTORY}; or an ISMRMRD file alone")
    add(
        "kspace",
        type=path,
        nargs="?",
        metavar="KSPACE",
        help="A BART pair: 1 x samples x spokes x coils. It needs --size",
    )
    add_encoding(
        parser,
        "A BART pair, or a magnitude image if the name has such an ending",
        ISMRMRD_UNITS,
        f"{UNITS[0]}; for ISMRMRD, those that fit. All after {UNITS[-1]} are for ISMRMRD alone",
    )
    add("--method", **one_of("gridding", "cg", "tv"), help="Default: cg")
    add(
        "--iterations",
        type=at_least(1),
        help="Default: cg stops before it fits noise, or at 30; tv on converging, or at 200",
    )
    add("--stop", type=float, help="The solver's tolerance")
    add("--noise", type=float, help="For tv, the noise's deviation in a sample. Default: estimated")
    add("--regularisation", type=float, help="For tv, more than 1 smooths more")
    add("--maps", type=path, help=f"{MAPS}. Default: estimated")
    add("--save-maps", type=path, help="Write the coil maps in use")
    add("--weights", type=path, help="Of the misfit. Default: the root of the density compensation")
    add("--fov", **numbers(float, "X,Y[,Z]"), help="The field of view in mm, for an image file")
    add("--frame", type=at_least(0), help="Which image of an ISMRMRD file with several, from zero")


def run(arguments: argparse.Namespace, session: Session) -> None:
    _check_usage(arguments)
    output, outputs = arguments.output, session.outputs
    # An Analyze header has the ending of BART's.
    is_image = not names_bart(output) and names_image(output)
    for name in filter(None, [None if is_image else output, arguments.save_maps]):
        outputs.reserve(bart_files(name))

    plans, kspace, scan = _read(arguments, session)
    plans.require_kspace(kspace)
    matrix = _placed(scan, plans.size, arguments.fov or ())
    shape = plans.size if scan or plans.size[2] > 1 else plans.size[:2]
    matrix = from_4x4(matrix, len(shape))
    if is_image:
        kspace.require(kspace.frame_count == 1, "an image file holds one frame; name a BART pair")
        outputs.reserve(image_files(output, shape, matrix, np.float32, floats="stretched"))
    images, maps = blank(output, plans.size, 1, kspace.frames), None
    if arguments.save_maps:
        kspace.require(bool(plans.maps) or kspace.coils > 1, "one coil has no maps to save")
        maps = blank(arguments.save_maps, plans.size, kspace.coils, kspace.frames)

    reports = _solve(arguments, session, plans, kspace, images, maps)

    if is_image:
        magnitude = HostImage(np.abs(images.values.reshape(shape, order="F")), matrix)
        write_image(output, magnitude, floats="stretched", outputs=outputs)
    else:
        write_bart(output, images.values, outputs=outputs)
    if maps:
        write_bart(maps.name, maps.values, outputs=outputs)
    session.report["iterations"] = max(report.iterations for report in reports)
    session.report["converged"] = all(report.converged for report in reports)
    if arguments.method == "tv":
        session.report["noise"] = max(report.noise for report in reports)


def _check_usage(arguments: argparse.Namespace) -> None:
    if not all(0 < side < math.inf for side in arguments.fov or ()):
        raise UsageError("--fov: each side must be positive")
    if arguments.kspace and arguments.frame is not None:
        raise UsageError("--frame is for ISMRMRD files")
    if arguments.kspace and arguments.units not in (None, *UNITS):
        raise UsageError(f"--units {arguments.units} is for ISMRMRD files")


def _read(
    arguments: argparse.Namespace, session: Session
) -> tuple[Plans, BartArray, RawScan | None]:
    name = arguments.trajectory
    if arguments.kspace:
        size = required_size(arguments, "KSPACE")
        plans = Plans(arguments, session, read_input(name, session), size)
        return plans, read_input(arguments.kspace, session), None

    stated = stated_size(arguments)
    if names_bart(name) or not os.path.isfile(name):
        raise FileError(
            f"{name}: there is no such ISMRMRD file; BART data needs both TRAJ and KSPACE"
        )
    scan = read_ismrmrd(name, **given(arguments, "units", "frame"))
    session.outputs.protect([name])
    kspace = BartArray(name, scan.kspace)
    if scan.lacks_central_lines and kspace.coils > 1 and not arguments.maps:
        raise FileError(
            f"{name}: it skips lines at the centre of k-space, so coil maps cannot be estimated "
            "and the image would be aliased; give --maps"
        )
    # The reader has applied the units.
    converted = argparse.Namespace(**vars(arguments) | {"units": None})
    plans = Plans(converted, session, BartArray(name, scan.trajectory), stated or scan.shape)
    return plans, kspace, scan


def _placed(
    scan: RawScan | None, size: Sequence[int], field_of_view: Sequence[float]
) -> NDArray[np.float64]:
    """The scan's matrix for another size and field of view, around the same middle voxel.

    Without a scan, voxels are 1 mm, and the middle one is at the origin.
    """
    if scan is None:
        sides, middle = np.diag(np.array(size, np.float64)), np.zeros(3)
    else:
        sides = scan.matrix[:3, :3] * scan.shape
        middle = scan.matrix[:3] @ (*(side // 2 for side in scan.shape), 1)
    for axis, length in enumerate(field_of_view):
        sides[:, axis] *= length / np.linalg.norm(sides[:, axis])
    matrix = np.eye(4)
    matrix[:3, :3] = sides / size
    matrix[:3, 3] = middle - matrix[:3, :3] @ [side // 2 for side in size]
    return matrix


def _solve(
    arguments: argparse.Namespace,
    session: Session,
    plans: Plans,
    kspace: BartArray,
    images: BartArray,
    maps: BartArray | None,
) -> list[ReconstructionReport]:
    """Fills in the images and the maps, and returns each frame's report."""
    options = given(arguments, "method", "iterations", "noise", "regularisation")

    def progress(frame: int, done: float) -> None:
        session.progress((frame + done) / kspace.frame_count)

    reports = []
    with session.timed() as device:
        for frame in range(kspace.frame_count):
            reconstruction = Reconstruction(
                plans.at(frame),
                upload(kspace, frame, (kspace.coils, kspace.samples), device),
                tolerance=arguments.stop,
                **options,
            )
            reconstruction.run(progress=partial(progress, frame))
            download(reconstruction.image(), images, frame)
            if maps:
                download(reconstruction.coil_maps(), maps, frame)
            reports.append(reconstruction.report)
            # Its memory on the device must be free for the next one.
            del reconstruction
    return reports
