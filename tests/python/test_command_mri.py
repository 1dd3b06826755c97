"""The command on BART's and ISMRMRD's files."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from kspace import (
    coil_maps,
    direct_sum,
    noise,
    radial,
    read_cfl,
    relative_error,
    write_cfl,
    write_trajectory,
)
from raw_files import LINES, readouts, write_raw
from sample_files import blob, write_ismrmrd


@pytest.mark.parametrize("shape", [(48, 32), (16, 20, 24)])
def test_both_directions_equal_barts_exact_sum(command, shape):
    write_trajectory("traj", radial(shape, 21, 30))
    write_cfl("image", noise(shape, 0))
    size = [*shape[::-1], 1][:3]
    command("nufft", "traj", "image", "-o", "samples", "--tolerance", "1e-4")
    command(
        "nufft",
        "traj",
        "samples",
        "-o",
        "back",
        "--tolerance",
        "1e-4",
        "--adjoint",
        "--size",
        ",".join(map(str, size)),
    )
    subprocess.run(["bart", "nufft", "-s", "traj", "image", "bart_samples"], check=True)
    subprocess.run(
        [
            "bart",
            "nufft",
            "-s",
            "-a",
            "-d",
            ":".join(map(str, size)),
            "traj",
            "samples",
            "bart_back",
        ],
        check=True,
    )
    for name in "samples", "back":
        assert (
            relative_error(read_cfl(name) * np.sqrt(np.prod(shape)), read_cfl(f"bart_{name}"))
            < 2e-4
        )


def test_maps_weights_and_a_trajectory_for_each_frame(command):
    shape = (21, 30)
    trajectories = np.stack([radial(shape, 9, 16), 0.8 * radial(shape, 9, 16)])
    images, maps = noise((2, *shape), 0), coil_maps(shape, 3)
    write_trajectory("traj", trajectories[:, None] / shape)
    write_cfl("images", images[:, None, None])
    write_cfl("maps", maps[:, None])
    units = ["--units", "cycles-per-pixel"]
    command("density", "traj", "--size", "30,21", *units, "-o", "weights")
    operator = [*units, "--maps", "maps", "--weights", "weights"]
    command("nufft", "traj.cfl", "images.hdr", *operator, "-o", "samples.cfl")
    truth = [
        [w * direct_sum(k, one * x) for one in maps]
        for k, x, w in zip(trajectories, images, read_cfl("weights"), strict=True)
    ]
    assert relative_error(read_cfl("samples"), truth) < 1e-3
    command("nufft", "traj", "samples", *operator, "--adjoint", "--size", "30,21", "-o", "back")
    command("nufft", "traj", "images", *operator, "--normal", "-o", "normal")
    assert relative_error(read_cfl("normal"), read_cfl("back")) < 2e-3


@pytest.mark.parametrize("method", ["gridding", "cg", "tv"])
def test_reconstruction_has_the_images_scale(command, method):
    trajectory = radial((32, 32), 60, 64)
    write_trajectory("traj", trajectory)
    write_cfl("data", direct_sum(trajectory, blob())[..., None])
    for output in "x", "x.nii", "x.png":
        command(
            "recon",
            "traj",
            "data",
            "--size",
            "32,32",
            "--fov",
            "64,96",
            "--method",
            method,
            "-o",
            output,
        )
    assert relative_error(read_cfl("x"), blob()) < 0.05
    magnitude = sitk.ReadImage("x.nii")
    assert magnitude.GetSpacing() == (2, 3) and magnitude.GetOrigin() == (-32, -48)
    assert relative_error(sitk.GetArrayFromImage(magnitude), np.abs(read_cfl("x"))) < 1e-6
    assert sitk.ReadImage("x.png")[20, 13] == 255


def test_bad_files_name_their_cause(command):
    trajectory = radial((32, 32), 6, 8)
    write_trajectory("traj", trajectory)
    write_trajectory("nan", np.where(trajectory > 5, np.nan, trajectory))
    Path("none.hdr").write_text("# Dimensions\n3 8 0\n")
    Path("none.cfl").touch()
    for name in "data", "short":
        write_cfl(name, np.ones((6, 8, 1)))
    write_cfl("turned", np.ones((8, 6, 1)))
    os.truncate("short.cfl", 100)
    for files, size, cause in [
        (("traj", "short"), "32,32", "100 bytes"),
        (("traj", "turned"), "32,32", "1 x 8 x 6"),
        (("traj", "absent"), "32,32", "absent.hdr: No such file"),
        (("data", "traj"), "32,32", "a trajectory is 3 x"),
        (("nan", "data"), "32,32", "not finite"),
        (("none", "data"), "32,32", "no values"),
        (("traj", "data"), "8,8", "check the units"),
        (("traj", "data"), "0,32", "at least 1"),
        (("traj", "data"), "99999,99999,99999", "limit"),
    ]:
        command.fails(cause, "recon", *files, "--size", size, "-o", "out")
    command.fails("--size", "recon", "traj", "data", "-o", "out")
    command.fails("data.cfl: ", "recon", "data.cfl", "-o", "out")


@pytest.mark.parametrize("scale", [1, 2, 1 / 32, np.pi / 16])
def test_ismrmrd_in_any_of_the_usual_units(command, scale):
    trajectory = radial((32, 32), 60, 64)
    data = np.array([direct_sum(trajectory, one * blob()) for one in coil_maps((32, 32), 4)])
    write_ismrmrd("raw.h5", scale * trajectory, [data, 3 * data])
    command.fails("--frame", "recon", "raw.h5", "-o", "x.nii")
    command("recon", "raw.h5", "--frame", 1, "-o", "x.nii")
    image = sitk.ReadImage("x.nii")
    assert relative_error(sitk.GetArrayFromImage(image)[0], 3 * blob()) < 0.02
    assert np.allclose(image.TransformIndexToPhysicalPoint((20, 13, 0)), (10, 28, 24))


def test_ismrmrd_with_units_that_cannot_be_told(command):
    trajectory = radial((32, 32), 60, 64) / 2
    write_ismrmrd("raw.h5", trajectory, [np.array([direct_sum(trajectory, blob())])])
    command.fails("--units", "recon", "raw.h5", "-o", "x")
    command("recon", "raw.h5", "--units", "cycles-per-fov", "-o", "x")
    assert relative_error(read_cfl("x"), blob()) < 0.02


@pytest.mark.parametrize("is_stack", [False, True])
def test_ismrmrd_in_3d(command, is_stack):
    truth = np.exp(-((np.arange(12) - 7) ** 2) / 6)[:, None, None] * blob()
    star = radial((32, 32), 40, 48)
    trajectory = np.concatenate([np.insert(star, 0, plane - 6, axis=-1) for plane in range(12)])
    data = [direct_sum(trajectory, truth)[None]]
    stated = trajectory / truth.shape
    planes = np.repeat(range(12), 40).tolist() if is_stack else None
    write_ismrmrd("raw.h5", stated[..., int(is_stack) :], data, 12, planes)
    command("recon", "raw.h5", "-o", "x")
    assert relative_error(read_cfl("x"), truth) < 0.02


def test_ismrmrd_with_another_size_and_field_of_view_keeps_its_middle(command):
    write_ismrmrd("raw.h5", radial((32, 32), 12, 64), [noise((1, 12, 64), 0)])
    options = ["--method", "gridding", "--size", "33,48", "--fov", "99,24"]
    command("recon", "raw.h5", *options, "-o", "x.nrrd")
    image = sitk.ReadImage("x.nrrd")
    assert np.allclose(image.TransformIndexToPhysicalPoint((16, 24, 0)), (10, 20, 30))
    assert np.allclose(image.TransformIndexToPhysicalPoint((17, 26, 1)), (15, 23, 31))


def test_skipped_central_lines_need_maps(command):
    truth, maps = blob((16, 16)) + 1e-7, coil_maps((16, 16), 4)
    samples = np.stack([direct_sum(LINES[..., ::-1], one * truth) for one in maps], axis=1)
    write_raw(readouts(LINES, samples, with_trajectory=False)[::2], kind="cartesian")
    command.fails("give --maps", "recon", "raw.h5", "-o", "x")
    write_cfl("maps", maps[:, None])
    command("recon", "raw.h5", "--maps", "maps", "-o", "x")
    assert relative_error(read_cfl("x"), truth) < 0.02


@pytest.mark.parametrize("components", [2, 3])
def test_the_order_and_the_sign(command, components):
    trajectory, image = radial((21, 30), 9, 16), noise((21, 30), 0)
    write_cfl("traj", np.pad(trajectory, [(0, 0), (0, 0), (3 - components, 0)]))
    write_cfl("image", image)
    command("nufft", "traj", "image", "--order", "zyx", "--sign", "1", "-o", "samples")
    assert relative_error(read_cfl("samples"), direct_sum(-trajectory, image)) < 1e-3


def test_each_frame_and_coil_is_reconstructed_in_its_place(command):
    trajectory, maps = radial((32, 32), 60, 64), coil_maps((32, 32), 2)
    frames = np.stack([blob(), 2 * blob().T])
    write_trajectory("traj", trajectory)
    data = np.array([[direct_sum(trajectory, one * x) for one in maps] for x in frames])
    write_cfl("data", data[..., None])
    write_cfl("maps", maps[:, None])
    words = ["recon", "traj", "data", "--size", "32,32", "--maps", "maps", "-o"]
    command(*words, "x", "--save-maps", "saved")
    assert relative_error(read_cfl("x"), frames) < 0.05
    assert np.array_equal(read_cfl("saved"), [maps, maps])
    command.fails("holds one frame", *words, "x.nii")


def test_no_output_replaces_an_input(command):
    trajectory = radial((8, 8), 4, 8)
    write_trajectory("traj", trajectory)
    for name, shape in ("data", (2, 4, 8, 1)), ("maps", (2, 1, 8, 8)), ("weights", (4, 8, 1)):
        write_cfl(name, np.ones(shape))
    write_ismrmrd("raw.nrrd", radial((32, 32), 4, 8), [noise((1, 4, 8), 0)])
    operator = "traj data --size 8,8 --maps maps --weights weights"
    for words in [
        *(f"recon {operator} -o {name}" for name in ("traj", "data.hdr", "maps", "./weights")),
        f"recon {operator} -o x --save-maps maps",
        f"recon {operator} -o data.img",
        f"nufft {operator} --adjoint -o data",
        "density traj --size 8,8 -o traj.cfl",
        "recon raw.nrrd -o raw.nrrd",
    ]:
        command.fails("would replace the input", *words.split())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("nufft t k --adjoint", "--size"),
        ("nufft t k --adjoint --normal --size 8,8", "--normal"),
        ("nufft t k --sign 0", "--sign"),
        ("nufft t k --maps=", "empty"),
        ("density t", "--size"),
        ("recon t k --size 8,8 --frame 0", "--frame"),
        ("recon t k --size 8,8 --units cycles-per-m", "ISMRMRD"),
        ("recon t --fov 8,-8", "--fov"),
        ("recon t --iterations 0", "--iterations"),
    ],
)
def test_a_wrong_command_line(command, words, cause):
    done = command.run(*words.split(), "-o", "x")
    assert done.returncode == 2 and cause in done.stderr
