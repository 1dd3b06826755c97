"""The command does what its page says."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np

import cases
from kspace import radial, read_cfl, relative_error, write_cfl, write_trajectory
from sample_files import ball, blob, voxels, write_dicom

PAGE = (Path(__file__).parents[2] / "docs/command.md").read_text("utf-8")


def test_the_examples_work_and_report_the_stated_keys(command):
    pair, trajectory = cases.rigid_pair((256, 256)), radial((32, 32), 60, 64)
    pair.fixed.save("fixed.nii.gz")
    pair.moving.save("moving.nii.gz")
    pair.moving.like(np.uint8(pair.moving.voxels > cases.HEAD)).save("labels.nii.gz")
    Path("landmarks.csv").write_text("x,y\n10,-20\n")
    write_dicom(ball(), "dicom")
    write_trajectory("traj", trajectory)
    write_cfl("image", blob())

    (examples,) = re.findall(r"```sh\n(.*?)```", PAGE, re.S)
    keys = dict(
        re.findall(r"^\| `(\w+)` \| (`\w+`[^;|]*)", PAGE.partition("## The report")[2], re.M)
    )
    shown = set()
    for line in examples.splitlines():
        _, *words = (word for word in shlex.split(line) if word != "--json")
        stated = {"device", "seconds", *re.findall(r"`(\w+)`", keys.get(words[0], ""))}
        assert set(command(*words)) == stated
        shown.add(words[0])
    usage = subprocess.check_output([command.program, "--help"], text=True)
    assert shown == set(re.findall(r"^  (\w+)", usage.partition("Subcommands:")[2], re.M))

    assert relative_error(voxels("aligned.nii.gz"), pair.fixed.voxels) < 0.12
    assert cases.dice(voxels("moved.nii.gz"), pair.fixed.voxels > cases.HEAD) > 0.97
    assert np.array_equal(voxels("fat.nrrd"), ball().voxels == -100)
    assert read_cfl("weights").real.min() > 0
    assert relative_error(read_cfl("found"), blob()) < 0.05


def test_the_exit_statuses(command):
    for status, words in (0, ["devices"]), (1, ["map", "none.h5", "--point", "0,0"]), (2, ["map"]):
        assert subprocess.run([command.program, *words], capture_output=True).returncode == status
