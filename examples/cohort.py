"""Registers a cohort to one fixed image with Dask, one device to a worker.

Each moving image gives an ITK transform in the output folder, named after it. A subject that fails
is reported and does not stop the others.
"""

import argparse
import logging
import sys
from pathlib import Path
from typing import Literal, cast, get_args

from distributed import Client, LocalCluster, Worker, WorkerPlugin, as_completed, get_worker

import voxkiln
from voxkiln.io import read_image, write_transform

Model = Literal["rigid", "affine"]


class Atlas(WorkerPlugin):
    """The fixed image on a worker's device. Handles cannot be pickled, so each makes its own."""

    name = "atlas"

    def __init__(self, fixed: Path, model: Model, selectors: list[str]) -> None:
        self.fixed, self.model, self.selectors = fixed, model, selectors

    def setup(self, worker: Worker) -> None:
        device = voxkiln.Device(self.selectors[int(str(worker.name))])
        fixed = read_image(self.fixed)
        self.registration = voxkiln.Registration(fixed, transform=self.model, device=device)


def register(moving: Path, output: Path) -> str:
    """Runs on a worker. Only paths and one line of text pass between processes."""
    worker = get_worker()
    registration = cast(Atlas, worker.plugins[Atlas.name]).registration
    registration.start(read_image(moving))
    registration.run()
    write_transform(output, registration.transform)
    return f"{output.name}: worker {worker.name}, {registration.device.info.name}"


def default_selectors() -> list[str]:
    """Every GPU, or else the default device."""
    gpus = [info for info in voxkiln.devices() if info.kind != "software"]
    return [str(info.index) for info in gpus or [voxkiln.Device().info]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fixed", type=Path)
    parser.add_argument("moving", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder")
    parser.add_argument("--transform", choices=get_args(Model), default="rigid")
    parser.add_argument("--device", action="append", help="one for each worker; default: all GPUs")
    given = parser.parse_args()
    outputs = [
        given.output / f"{Path(path.name.removesuffix('.gz')).stem}.tfm" for path in given.moving
    ]
    if len(set(outputs)) < len(outputs):
        parser.error("two moving images have the same name")
    selectors = given.device or default_selectors()
    given.output.mkdir(parents=True, exist_ok=True)

    # A registration has one user at a time, so a worker has one thread.
    cluster = LocalCluster(
        n_workers=len(selectors),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    )
    failed = False
    with cluster, Client(cluster) as client:
        client.register_plugin(Atlas(given.fixed, given.transform, selectors))
        subjects = dict(zip(client.map(register, given.moving, outputs), given.moving, strict=True))
        for future in as_completed(subjects):
            if error := future.exception():
                print(f"{subjects[future]}: {error}", file=sys.stderr)
                failed = True
            else:
                print(future.result())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
