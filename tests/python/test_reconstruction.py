"""Reconstruction of phantoms and of scanner data."""

import subprocess

import numpy as np
import pytest

import cases
import scans
import voxkiln
from kspace import coil_maps, noise, radial, read_cfl, relative_error, shepp_logan, write_cfl

SCANS = {"radial2d_phantom": "256,256", "radial2d_bricks": "384,384", "radial3d_lung": "64,64,64"}


def brain_slice():
    return np.pad(cases.colin27(2).voxels, ((19, 20), (37, 38))).astype(np.complex64)


def scan(truth, trajectory, deviation, maps=1):
    data = voxkiln.Nufft(trajectory, truth.shape, tolerance=1e-5).forward(truth * maps)
    return data + deviation * noise(data.shape, 0)


def found(*arguments, **options):
    return voxkiln.reconstruct(*arguments, **options).image().numpy()


@pytest.mark.parametrize("deviation", [3, 15])
def test_total_variation_beats_cg_on_48_noisy_spokes(deviation):
    truth = brain_slice()
    trajectory = radial(truth.shape, 48, 512)
    data = scan(truth, trajectory, deviation)
    smooth = voxkiln.reconstruct(trajectory, data, truth.shape, method="tv")
    errors = [
        relative_error(x, truth)
        for x in (smooth.image().numpy(), found(trajectory, data, truth.shape))
    ]
    assert errors[0] < 0.8 * errors[1]
    assert smooth.report.converged and smooth.report.noise == pytest.approx(deviation, rel=0.15)


def test_total_variation_beats_gridding_on_the_3d_phantom():
    truth = shepp_logan(48)
    trajectory = radial(truth.shape, 900, 96)
    data = scan(truth, trajectory, 0.01)
    tv, gridded = (
        relative_error(found(trajectory, data, truth.shape, method=m), truth)
        for m in ("tv", "gridding")
    )
    assert tv < 0.4 * gridded


@pytest.mark.parametrize("method", ["gridding", "cg", "tv"])
def test_coils_at_any_scale(method):
    truth = brain_slice().reshape(64, 4, 64, 4).mean((1, 3))
    trajectory, maps = radial(truth.shape, 60, 128), coil_maps(truth.shape, 4)
    data = scan(truth, trajectory, 1, maps)
    estimated = np.abs(found(trajectory, data, truth.shape, method=method))
    assert relative_error(estimated, truth) < 0.12
    for scale in 1e-9, 1e11:
        assert (
            relative_error(
                np.abs(found(trajectory, scale * data, truth.shape, method=method)) / scale,
                estimated,
            )
            < 2e-3
        )
    assert (
        relative_error(
            found(trajectory, data, truth.shape, maps=1e6 * maps, method=method) * 1e6, truth
        )
        < 0.12
    )


def test_maps_cannot_come_from_a_scan_without_a_centre():
    trajectory = radial((128, 128), 20, 128)[:, :30]
    with pytest.raises(voxkiln.NoResultError, match="give the maps"):
        voxkiln.reconstruct(trajectory, noise((4, 20, 30), 0), (128, 128))


def test_stepping_gives_the_same_bits():
    truth = brain_slice()[::4, ::4]
    trajectory = radial(truth.shape, 20, 128)
    data = scan(truth, trajectory, 1)
    stepped, steps = (
        voxkiln.Reconstruction(voxkiln.Nufft(trajectory, truth.shape), data, method="tv"),
        1,
    )
    while not stepped.run(steps=7):
        steps += 1
    assert steps > 3
    assert np.array_equal(
        stepped.image().numpy(), found(trajectory, data, truth.shape, method="tv")
    )


def scanner_files(name):
    return scans.DATA / f"mri/{name}_traj", scans.DATA / f"mri/{name}_kspace"


@pytest.mark.scans
@pytest.mark.parametrize("name", SCANS)
def test_cg_sense_agrees_with_bart(command, name):
    trajectory, data = scanner_files(name)
    size = [int(side) for side in SCANS[name].split(",")][::-1]
    recon = ["recon", trajectory, data, "--size", SCANS[name]]
    if name == "radial3d_lung":
        write_cfl("maps", np.ones(size))
    else:
        command(*recon, "--method", "gridding", "--save-maps", "maps", "-o", "x")
    write_cfl("ones", np.ones((*read_cfl(trajectory).shape[:2], 1)))
    # Without weights, rounding costs either program every fifth step or so. On the lungs that is
    # the tenth, so they are compared after it.
    command(*recon, "--maps", "maps", "--weights", "ones", "--iterations", 12, "-o", "ours")
    subprocess.run(
        ["bart", "pics", "-w", "1", "-i", "12", "-t", trajectory, data, "maps", "theirs"],
        check=True,
    )
    ours, theirs = read_cfl("ours"), read_cfl("theirs")
    print(name, relative_error(ours, theirs))
    assert relative_error(ours, theirs) < 0.02


@pytest.mark.scans
def test_the_lung_scan_shows_two_lungs(command):
    report = command(
        "recon",
        *scanner_files("radial3d_lung"),
        "--size",
        "64,64,64",
        "--method",
        "tv",
        "-o",
        "lungs.nii.gz",
    )
    assert report["converged"]
    lungs = scans.load(command.files().popitem()[0].absolute()).voxels
    bright = lungs > 0.3 * np.percentile(lungs, 99.5)
    assert 0.02 < bright.mean() < 0.08 and np.median(lungs[~bright]) < 0.03 * np.median(
        lungs[bright]
    )
    # From one side of the chest to the other: a lung, the mediastinum, a lung.
    profile = bright.sum((0, 2))
    left, right = profile[:32].argmax(), 32 + profile[32:].argmax()
    assert profile[left:right].min() < 0.5 * min(profile[left], profile[right])
