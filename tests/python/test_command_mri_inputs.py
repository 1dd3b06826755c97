"""Each way to save MRI data gives one result, or a message that names the cause."""

import os
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from cuts import assert_no_cut_is_misread
from kspace import noise, radial, read_cfl, write_cfl, write_trajectory
from sample_files import write_ismrmrd


@pytest.mark.parametrize(
    "header",
    [
        "# Dimensions\r\n6 5\r\n",
        "# Command\nones 2 9 9\n# Dimensions\n# note\n\n6\t5 # x and y\n# Creator\n",
        "\ufeff# Dimensions\n6 5" + 20 * " 1" + " \n",
    ],
)
def test_every_way_to_write_a_bart_header_gives_one_result(command, header):
    write_trajectory("traj", radial((5, 6), 4, 8))
    for name in "clean", "sp ace é":
        write_cfl(name, noise((5, 6), 0))
    Path("sp ace é.hdr").write_bytes(header.encode())
    for name in "clean", "sp ace é":
        command("nufft", "traj", name, "-o", f"{name} out")
    assert np.array_equal(read_cfl("sp ace é out"), read_cfl("clean out"))


def test_truncated_mri_data(command):
    trajectory = radial((32, 32), 12, 64)
    write_ismrmrd("in.h5", trajectory, [noise((1, 12, 64), 0)])
    write_trajectory("traj", trajectory)
    write_cfl("in", noise((12, 64, 1), 0))
    for files, inputs in [
        (["in.h5"], ["in.h5"]),
        (["in.cfl", "in.hdr"], ["traj", "in", "--size", "32,32"]),
    ]:
        words = ["recon", *inputs, "--method", "gridding", "-o", "out"]
        assert_no_cut_is_misread(command, map(Path, files), words, lambda _: read_cfl("out"))


def test_raw_data_is_never_opened_for_writing(command):
    write_ismrmrd("raw.h5", radial((32, 32), 12, 64), [noise((1, 12, 64), 0)])
    os.utime("raw.h5", (0, 0))
    command("recon", "raw.h5", "--method", "gridding", "-o", "out")
    assert os.path.getmtime("raw.h5") == 0
    sitk.WriteTransform(sitk.AffineTransform(3), "other.h5")
    command.fails("no ISMRMRD dataset", "recon", "other.h5", "-o", "out")


def test_a_cfl_that_is_longer_than_its_header_says(command):
    write_trajectory("traj", radial((5, 6), 4, 8))
    write_cfl("image", noise((5, 6), 0))
    os.truncate("image.cfl", 480)
    command.fails("480 bytes, but its header's 6 x 5", "nufft", "traj", "image", "-o", "out")
