#!/usr/bin/env python-real
"""`voxkiln segment` as a CLI module. Slicer passes points in LPS, and a seed is a voxel index."""

import SimpleITK as sitk

from voxkiln_launcher import arguments, launch

options, files = arguments()
image = sitk.ReadImage(files[0])


def to_index(point: str) -> str:
    index = image.TransformPhysicalPointToIndex([float(word) for word in point.split(",")])
    return ",".join(map(str, index))


options = [(name, to_index(value) if name == "seed" else value) for name, value in options]
launch("segment", options, files)
