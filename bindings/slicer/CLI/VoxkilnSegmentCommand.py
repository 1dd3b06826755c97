#!/usr/bin/env python-real
"""`voxkiln segment` as a CLI module. Slicer passes points in LPS, and a seed is a voxel index."""

import numpy as np

from voxkiln.io import read_image
from voxkiln_launcher import arguments, launch

options, files = arguments()
from_world = np.linalg.inv(read_image(files[0]).in_3d().matrix)


def to_index(point: str) -> str:
    index = from_world[:3] @ [*map(float, point.split(",")), 1]
    return ",".join(str(int(i)) for i in np.floor(index + 0.5))


options = [(name, to_index(value) if name == "seed" else value) for name, value in options]
launch("segment", options, files)
