"""Both fronts on real scans and on shapes with known answers."""

import numpy as np
import pytest

import cases
import voxkiln
from table import image

both_methods = pytest.mark.parametrize("method", ["fill", "level-set"])


def positions(shape, spacing):
    return np.moveaxis(np.indices(shape), 0, -1) * np.array(spacing, float)


def ball(shape=(40, 44, 48), centre=(20, 22, 24), radius=14):
    return np.linalg.norm(positions(shape, 1) - centre, axis=-1) < radius


def with_noise(inside, deviation=10):
    return 100 * inside + np.random.default_rng(0).normal(0, deviation, inside.shape)


def mask_of(*arguments, **options):
    return voxkiln.segment(*arguments, **options).mask().numpy() > 0


def segmented(name, **options):
    case = cases.region(name)
    result = voxkiln.segment(
        image(case.scan), [case.seed], options.pop("window", case.window), **options
    )
    assert result.report.active == 0
    return cases.dice(result.mask().numpy(), case.truth)


# The floors are within 0.01 of ITK's tuned level set. Without a leak radius the liver leaks.
@pytest.mark.scans
@both_methods
@pytest.mark.parametrize(
    ("name", "floor"),
    [("white-matter", 0.89), ("noisy-white-matter", 0.891), ("spinal-cord", 0.957), ("liver", 0.3)],
)
def test_real_scans_end_with_no_active_voxel(method, name, floor):
    assert segmented(name, method=method) >= floor


@pytest.mark.scans
@pytest.mark.parametrize(
    ("name", "options", "floor"),
    [
        ("liver", {"leak_radius": 10}, 0.92),
        ("liver", {"leak_radius": 10, "method": "level-set"}, 0.9),
        ("noisy-white-matter", {"smoothing": 0.8}, 0.94),
        ("white-matter", {"window": None}, 0.87),
        ("noisy-white-matter", {"window": None}, 0.87),
        ("spinal-cord", {"window": None}, 0.93),
    ],
)
def test_real_scans_with_controls(name, options, floor):
    assert segmented(name, **options) >= floor


@both_methods
@pytest.mark.parametrize(
    ("spacing", "axis"),
    [((1, 1, 1), 0), ((3, 1, 1), 0), ((3, 1, 1), 2), ((2.5, 0.8, 0.8), 1), ((1, 2), 0)],
)
def test_the_leak_radius_decides_a_rod(method, spacing, axis):
    rod, dimensions = 3.0, len(spacing)
    first = np.full(dimensions, 18.0)
    second = first + 45 * np.eye(dimensions)[axis]
    at = positions(np.ceil((second + 18) / spacing).astype(int), spacing) + 0.2
    nearest = np.clip(at, first, second)
    balls = np.minimum(*(np.linalg.norm(at - centre, axis=-1) for centre in (first, second))) < 14
    volume = voxkiln.Image(
        with_noise(balls | (np.linalg.norm(at - nearest, axis=-1) < rod)), np.diag([*spacing, 1])
    )
    start, end = (tuple((centre / spacing).astype(int)) for centre in (first, second))
    for leak_radius, crosses in (2.0, True), (4.0, False):
        mask = mask_of(volume, [start], (50, 150), leak_radius=leak_radius, method=method)
        assert mask[end] == crosses and mask[np.linalg.norm(at - first, axis=-1) < 11].all()


@both_methods
def test_smoothing_is_in_world_units(method):
    # A step that a Gaussian of 2 mm brings to 84% at 2 mm from the edge, along any axis.
    for axis, spacing in enumerate([2.0, 1.0, 2 / 3]):
        depth = positions((20, 40, 60), (2, 1, 2 / 3))[..., axis] + spacing / 2 - 20
        volume = voxkiln.Image(100.0 * (depth > 0), np.diag([2, 1, 2 / 3, 1]))
        mask = mask_of(volume, [(17, 35, 52)], (84.1, 200), smoothing=2, method=method)
        assert np.array_equal(mask, depth > 2)


@both_methods
def test_surface_smoothness_rounds_a_corner(method):
    square = np.pad(np.ones((40, 40)), 10)
    lost = [
        1600 - mask_of(square, [(30, 30)], (0.5, 2), surface_smoothness=r, method=method).sum()
        for r in (0.25, 2.5)
    ]
    assert lost[0] == 0 < lost[1] <= 4 * 2.5**2


@both_methods
def test_every_speed_finds_a_ball(method):
    truth, seed = ball(), [(20, 22, 24)]
    volume = with_noise(truth, 3)
    assert np.array_equal(mask_of(volume, seed, method=method), truth)
    assert np.array_equal(mask_of(volume, seed, speed=2.0 * truth - 1, method=method), truth)
    inside_the_edge = mask_of(volume, seed, edge_threshold=20, method=method)
    assert truth[inside_the_edge].all() and inside_the_edge[ball(radius=12)].all()


@both_methods
@pytest.mark.parametrize("bright", [np.uint8(255), np.float64(255), np.float32(254.7)])
def test_a_window_holds_its_ends_and_saturated_voxels(method, bright):
    truth = ball()
    for window in (128, 255), (bright, bright), (1, np.inf):
        assert np.array_equal(mask_of(bright * truth, [(20, 22, 24)], window, method=method), truth)


@both_methods
def test_a_wide_window_and_a_far_bright_voxel_do_not_slow_the_front(method):
    bone = 400 * ball() + 800 * ball(radius=6) + with_noise(0 * ball())
    bone[0, 0, 0] = 30000
    assert np.array_equal(mask_of(bone, [(20, 22, 24)], (300, np.inf), method=method), ball())


@both_methods
@pytest.mark.parametrize("seed", [(20, 22, 23), voxkiln.Sphere((20, 22, 22), 8)])
def test_no_seed_or_front_crosses_a_fence(method, seed):
    truth, across = ball(), positions((40, 44, 48), 1) @ [0, 1, 1]
    # A diagonal wall of one voxel, and one of NaN.
    wall, near = across == 47, truth & (across < 47)
    for volume, options in [
        (truth, {"barrier": wall}),
        (truth, {"region": across < 47}),
        (
            truth,
            {
                "barrier": voxkiln.Image(
                    wall[2:, 3:], np.eye(4) + np.outer([2, 3, 0, 0], [0, 0, 0, 1])
                )
            },
        ),
    ]:
        mask = mask_of(volume, [seed], (0.5, 1.5), method=method, **options)
        assert not mask[~near].any() and mask.sum() > 0.98 * near.sum()
    assert not mask_of(np.where(wall, np.nan, truth), [(20, 22, 23)], (0.5, 1.5), method=method)[
        ~near
    ].any()


@both_methods
def test_hundreds_of_seeds_and_those_that_fail(method):
    squares = np.tile(np.pad(np.ones((6, 6), np.uint8), 2), (20, 20))
    seeds = [(10 * j + 5, 10 * i + 5) for j in range(20) for i in range(15)]
    result = voxkiln.segment(squares, [*seeds, (100, 190)], (1, 1), method=method)
    assert result.report.failed_seeds == [300] and result.report.voxels == 300 * 36
    with pytest.raises(voxkiln.NoResultError, match="no seed could grow"):
        voxkiln.segment(squares, [(100, 190)], (1, 1), method=method)


@both_methods
def test_seeds_of_mixed_kinds_and_sizes_keep_their_numbers(method):
    squares = np.tile(np.pad(np.ones((6, 6), np.uint8), 2), (20, 20))
    squares[100:] = 0
    spheres = [voxkiln.Sphere(*one) for one in [((150, 90), 30), ((45, 45), 2), ((180, 20), 6)]]
    seeds = [(170, 170), spheres[0], (5, 5), spheres[1], spheres[2], (95, 195), (199, 0)]
    mask = np.zeros_like(squares)
    mask[22:28, 22:28] = 1
    result = voxkiln.segment(squares, seeds, (1, 1), method=method, seed_mask=mask)
    assert result.report.failed_seeds == [0, 1, 4, 6] and result.report.voxels == 4 * 36


def test_a_large_sphere_finds_its_few_finite_voxels():
    image = np.full((140, 140, 140), np.nan, np.float32)
    image[70:74, 72:76, 68:72] = 1
    result = voxkiln.segment(image, [voxkiln.Sphere((70, 70, 70), 70)], (0, 2))
    assert result.report.voxels == 64


@both_methods
def test_a_mask_is_refined(method):
    truth = ball()
    mask = mask_of(
        with_noise(truth), window=(50, 150), seed_mask=ball(centre=(20, 25, 28)), method=method
    )
    assert cases.dice(mask, truth) > 0.999


def test_an_interactive_context_equals_fresh_runs():
    volume = voxkiln.Image(
        cases.noisy(cases.colin27(), 4, 0).voxels[70:110, 60:160, 40:140], np.diag([1.5, 1, 1, 1])
    )
    context, shown = voxkiln.Segmentation(volume), np.zeros(volume.grid.shape, np.uint8)
    barrier = positions(shown.shape, 1)[..., 1] == 60
    for options in [
        {"window": (100, 130)},
        {"window": (104, 130), "barrier": barrier},
        {"window": (104, 130), "method": "level-set"},
        {"window": (102, 130), "method": "level-set", "barrier": barrier},
        {"window": (100, 130), "leak_radius": 2},
        {"smoothing": 1},
    ]:
        # A run that is left half done must leave no trace either.
        context.start([(25, 20, 25)], (60, 130), method=options.get("method", "fill"))
        assert not context.run(steps=9)
        context.start([(30, 50, 24)], **options)
        context.run()
        fresh = voxkiln.segment(volume, [(30, 50, 24)], **options)
        assert np.array_equal(context.field().numpy(), fresh.field().numpy())
        assert context.report == fresh.report

        mask, box = fresh.mask().numpy(), context.take_changes()
        changed = np.argwhere(mask != shown)
        assert box == tuple(map(slice, changed.min(0), changed.max(0) + 1))
        shown[box] = context.mask(box).numpy()
        assert np.array_equal(shown, mask) and context.take_changes() is None
        assert fresh.report.volume == 1.5 * mask.sum() == 1.5 * mask[fresh.report.bounds].sum()
    context.reset()
    assert not context.mask().numpy().any() and context.take_changes() == fresh.report.bounds


def test_a_large_ct_takes_6_bytes_a_voxel_and_a_click_no_more_work():
    def click(shape):
        voxels, device = np.zeros(shape, np.int16), voxkiln.Device()
        voxels[20:44, 20:44, 20:44] = 100
        result = voxkiln.segment(voxels, [(30, 30, 30)], (50, 150), device=device)
        assert result.mask().numpy().sum() == 24**3 and result.take_changes()
        return result.report.history, device.take_memory_usage()[1] / voxels.size

    history, bytes_each = click((1000, 512, 512))
    assert bytes_each <= 6 and history == click((64, 64, 64))[0]
