"""Times Voxkiln's jobs beside whichever peers are installed, with accuracy and a kernel profile."""

from __future__ import annotations

import argparse
import json
import os
import tempfile
from pathlib import Path

import bench_nufft
import bench_registration
import bench_segmentation
import voxkiln
from table import Table, timed

JOBS = {
    "registration": bench_registration.run,
    "segmentation": bench_segmentation.run,
    "nufft": bench_nufft.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=JOBS, action="append", help="may be repeated")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--size", choices=["usual", "large"], help="default: large on a GPU")
    parser.add_argument("--json", type=Path, help="also write every row and kernel time here")
    arguments = parser.parse_args()

    device, opening, _ = timed(voxkiln.Device, repeats=False)
    info = device.info
    print(f"{info.name}, {info.driver}, opened in {opening:.3f} s; {os.cpu_count()} CPU cores")
    if info.kind == "software":
        print("This device runs on the CPU, so none of these is a GPU time.")
    is_large = arguments.size == "large" if arguments.size else info.kind != "software"
    with tempfile.TemporaryDirectory() as scratch:
        table = Table(
            device, voxkiln.Device(profile=True), Path(scratch), not arguments.no_peers, is_large
        )
        for job in arguments.only or JOBS:
            JOBS[job](table)
            if arguments.json:
                arguments.json.write_text(json.dumps({"device": vars(info), "rows": table.rows}))


if __name__ == "__main__":
    main()
