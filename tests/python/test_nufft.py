"""Batches, coil maps, weights and conventions, against the direct sum."""

import logging

import numpy as np
import pytest

import voxkiln
from kspace import coil_maps, direct_sum, noise, radial, relative_error, spiral


def scattered(shape, count, seed=0):
    return (np.random.default_rng(seed).uniform(-0.5, 0.5, (count, len(shape))) * shape).astype(
        "f4"
    )


@pytest.mark.parametrize(("shape", "coils"), [((21, 34), 7), ((12, 12), 37), ((9, 14, 11), 3)])
def test_frames_coils_and_weights(shape, coils):
    trajectory = scattered(shape, 400)
    maps, weights = noise((coils, *shape), 1), np.random.default_rng(2).uniform(0, 2, 400)
    images, samples = noise((2, *shape), 3), noise((2, coils, 400), 4)
    nufft = voxkiln.Nufft(trajectory, shape, tolerance=1e-4)
    assert relative_error(nufft.forward(maps), [direct_sum(trajectory, one) for one in maps]) < 1e-4
    assert relative_error(nufft.adjoint(samples)[1, -1], nufft.adjoint(samples[1, -1])) < 1e-6

    nufft.set_coil_maps(maps)
    nufft.set_weights(weights)
    truth = np.array(
        [[weights * direct_sum(trajectory, one * image) for one in maps] for image in images]
    )
    assert relative_error(nufft.forward(images), truth) < 1e-4
    samples += truth
    assert np.vdot(images, nufft.adjoint(samples)) == pytest.approx(
        np.vdot(truth, samples), rel=1e-4
    )


def test_coils_whose_grids_do_not_fit_together_go_in_turn():
    shape, device = (160, 160, 160), voxkiln.Device()
    trajectory, images = scattered(shape, 50), noise((3, *shape), 0)
    nufft = voxkiln.Nufft(trajectory, shape, device=device)
    assert relative_error(nufft.forward(images)[2], direct_sum(trajectory, images[2])) < 1e-3
    kept = device.take_memory_usage()[0]
    assert kept == pytest.approx(voxkiln.nufft_memory(shape, 50, 3), rel=1e-3)
    assert kept < 3 * 8 * np.prod(nufft.info.grid)


@pytest.mark.parametrize(
    ("shape", "count", "embeds"),
    [((33, 20), 40_000, True), ((9, 12, 7), 9000, True), ((64, 64), 300, False)],
)
def test_the_normal_operator(shape, count, embeds):
    device = voxkiln.Device(profile=True)
    nufft = voxkiln.Nufft(scattered(shape, count), shape, tolerance=1e-4, device=device)
    images = noise((2, *shape), 0)
    for change in (
        lambda: None,
        lambda: nufft.set_weights(np.linspace(0, 2, count)),
        lambda: nufft.set_coil_maps(coil_maps(shape, 5)),
        lambda: nufft.set_trajectory(scattered(shape, count, 1)),
    ):
        change()
        assert relative_error(nufft.normal(images), nufft.adjoint(nufft.forward(images))) < 2e-4
    device.take_profile()
    nufft.normal(images)
    assert all("spread" not in kernel.name for kernel in device.take_profile()) == embeds


@pytest.mark.parametrize(("units", "period"), [("cycles-per-pixel", 1), ("radians", 2 * np.pi)])
@pytest.mark.parametrize("sign", [-1, 1])
def test_units_and_sign(units, period, sign):
    shape = (600, 31)
    trajectory, image = scattered((period, period), 200), noise(shape, 0)
    found = voxkiln.Nufft(trajectory, shape, units=units, sign=sign, tolerance=1e-5).forward(image)
    assert (
        relative_error(found, direct_sum(-sign * trajectory.astype("f8") * shape / period, image))
        < 1e-5
    )


def test_a_trajectory_in_other_units_is_refused_and_the_old_one_stays():
    trajectory, image = radial((32, 32), 9, 32), noise((32, 32), 0)
    nufft = voxkiln.Nufft(trajectory / 32, (32, 32), units="cycles-per-pixel")
    with pytest.raises(voxkiln.ArgumentError, match="check the units"):
        nufft.set_trajectory(trajectory)
    assert relative_error(nufft.forward(image), direct_sum(trajectory, image)) < 1e-3


def test_a_new_trajectory_makes_no_pipeline(caplog):
    shape, image = (48, 48), noise((48, 48), 0)
    with caplog.at_level(logging.DEBUG, "voxkiln"):
        nufft = voxkiln.Nufft(scattered(shape, 500), shape, device=voxkiln.Device())
        nufft.adjoint(nufft.forward(image))
        assert "pipeline" in caplog.text
        caplog.clear()
        for trajectory in radial(shape, 300, 96), scattered(shape, 7):
            nufft.set_trajectory(trajectory)
            samples = nufft.forward(image)
            nufft.adjoint(samples)
            assert relative_error(samples, direct_sum(trajectory, image)) < 1e-3
        assert "pipeline" not in caplog.text


@pytest.mark.parametrize(
    ("shape", "trajectory"),
    [
        ((64, 64), radial((64, 64), 150, 128)),
        ((64, 64), spiral((64, 64), 2, 12000)),
        ((24, 24, 24), radial((24, 24, 24), 1500, 48)),
        ((20, 20), np.moveaxis(np.indices((20, 20)), 0, -1) - 10.0),
    ],
)
def test_density_compensation_inverts_a_full_scan(shape, trajectory):
    squares = sum(
        axis**2 for axis in np.meshgrid(*[np.linspace(-1, 1, n) for n in shape], indexing="ij")
    )
    image = np.exp(-12 * squares)
    nufft = voxkiln.Nufft(trajectory, shape)
    assert (
        relative_error(nufft.adjoint(nufft.density_compensation() * nufft.forward(image)), image)
        < 0.06
    )


def test_the_papers_case():
    shape, device = (256, 256, 256), voxkiln.Device()
    trajectory, image = radial(shape, 19_532, 256), noise(shape, 0)
    nufft = voxkiln.Nufft(trajectory, shape, device=device)
    samples = nufft.forward(image)
    assert relative_error(samples[::997, ::29], direct_sum(trajectory[::997, ::29], image)) < 1e-3
    back = nufft.adjoint(samples).astype(complex)
    assert np.vdot(image, back) == pytest.approx(
        np.sum(np.abs(samples.astype(complex)) ** 2), rel=1e-5
    )
    assert device.take_memory_usage()[0] < 1e9


def test_a_buffer_is_read_only_into_an_array_of_its_own_form():
    values = noise((2, 3), 0)
    buffer, out = voxkiln.Buffer(values), np.zeros((2, 2, 3), np.complex64)
    buffer.numpy(out=out[1])
    assert np.array_equal(out[1], values) and not out[0].any()
    for wrong in out[0, :1], out[:, 0], np.zeros((2, 3), np.float32):
        with pytest.raises(voxkiln.ArgumentError, match="out must be"):
            buffer.numpy(out=wrong)
