"""Registration against known motions, landmarks and labels."""

import functools
import itertools

import numpy as np
import pytest

import cases
import scans
import voxkiln
from bench_registration import overlap_and_roughness
from scans import Scan
from table import image

SHAPES = [(256, 256), (128, 256, 256)]
SMALL = (64, 96, 96)


def register(fixed, moving, **options):
    return voxkiln.register(image(fixed), image(moving), **options)


def error(pair, **options):
    return pair.error(register(pair.fixed, pair.moving, **options).transform)


def real(name):
    return scans.load(f"registration/{name}")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("metric", ["default", "ssd", "mi"])
def test_rigid(shape, metric):
    assert error(cases.rigid_pair(shape), metric=metric) <= (0.01 if len(shape) == 3 else 0.05)


@pytest.mark.parametrize("shape", [(256, 256), SMALL])
def test_affine(shape):
    stretch = np.eye(len(shape) + 1)
    stretch[:2, :2] = [[1.12, 0.06], [0, 0.92]]
    motion = functools.partial(scans.mapped, cases.rigid_motion(len(shape), 15, 10, 0) @ stretch)
    assert error(cases.moved_head(shape, motion), transform="affine") <= 0.1


@pytest.mark.parametrize("shape", SHAPES)
def test_gradient_flow_on_a_known_warp(shape):
    pair = cases.warped_pair(shape)
    assert 2.5 < pair.error(lambda points: points) < 4
    assert error(pair, transform="deformable", method="gradient-flow") <= 0.4


def test_the_default_on_a_known_warp():
    pair = cases.warped_pair(SHAPES[1])
    result = register(pair.fixed, pair.moving, transform="deformable")
    report = result.report
    assert report.converged and report.metric_after < report.metric_before and report.overlap > 0.9
    assert 0 < report.least_jacobian <= result.transform.jacobian(result.grid).numpy().min()
    # Most of it is at the crown of the head; the median is 0.07.
    assert pair.error(result.transform) <= 0.12


@pytest.mark.parametrize(
    ("metric", "contrast", "bound"),
    [
        ("ssd", lambda values: values, 0.3),
        ("default", lambda values: 200 - values, 0.3),
        ("mi", lambda values: 200 - values, 0.3),
        ("mi", lambda values: np.abs(values - 70), 1),
    ],
)
def test_each_metric_deforms(metric, contrast, bound):
    pair = cases.warped_pair(SHAPES[0])
    moving = pair.moving.like(contrast(pair.moving.voxels))
    result = register(pair.fixed, moving, transform="deformable", metric=metric)
    assert pair.error(result.transform) <= bound


def moved(scan, matrix):
    return Scan(scan.voxels, matrix @ scan.matrix)


def regridded(pair, change):
    """The moving image on another grid."""
    matrix = change @ cases.centred((90, 100, 100), [2.6, 2.6, 2.6])
    return cases.noisy(
        cases.sampled(cases.faded(cases.colin27()), (90, 100, 100), matrix, lambda p: p),
        cases.NOISE,
        5,
    )


FAR = np.eye(4) + np.outer([1500, -900, 400, 0], [0, 0, 0, 1])
SHEAR = np.eye(4) + np.outer([0.3, 0, 0, 0], [0, 1, 0.5, 0])
AWKWARD = {
    "oblique": lambda pair: regridded(pair, cases.rigid_motion(3, 40, 0, 3)),
    "sheared": lambda pair: regridded(pair, SHEAR),
    "mirrored": lambda pair: regridded(pair, np.diag([-1.0, 1, 1, 1])),
    "thick slices": lambda pair: Scan(
        pair.moving.voxels[::2], pair.moving.matrix @ np.diag([2, 1, 1, 1])
    ),
    "negative values": lambda pair: pair.moving.like(
        (8 * pair.moving.voxels - 1024).astype(np.int16)
    ),
    "rescaled": lambda pair: pair.moving.like(pair.moving.voxels * 1e-12),
    "a hot voxel": lambda pair: pair.moving.like(
        np.where(pair.moving.voxels == pair.moving.voxels.max(), 1e30, pair.moving.voxels)
    ),
    "NaN voxels": lambda pair: pair.moving.like(
        np.where(np.indices(SMALL)[2] > 60, np.nan, pair.moving.voxels)
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_images(name):
    pair = cases.rigid_pair(SMALL)
    assert pair.error(register(pair.fixed, AWKWARD[name](pair)).transform) <= 0.1


def test_origins_far_apart_and_a_given_start():
    pair = cases.rigid_pair(SMALL)
    for options in {}, {"initial": FAR, "search": False}:
        result = register(pair.fixed, moved(pair.moving, FAR), **options)
        assert (
            pair.error(lambda p, t=result.transform: scans.mapped(np.linalg.inv(FAR), t(p))) <= 0.05
        )
    with pytest.raises(voxkiln.NoResultError, match="hardly overlap"):
        register(pair.fixed, moved(pair.moving, FAR), search=False)


@pytest.mark.parametrize("slab_is_fixed", [True, False])
def test_a_slab_of_6_slices(slab_is_fixed):
    pair = cases.rigid_pair(SMALL)
    slab = Scan(
        pair.fixed.voxels[30:36],
        pair.fixed.matrix @ (np.eye(4) + np.outer([30, 0, 0, 0], [0, 0, 0, 1])),
    )
    matrix = register(*[slab, pair.moving][:: 1 if slab_is_fixed else -1]).transform.matrix
    matrix, points = (
        matrix if slab_is_fixed else np.linalg.inv(matrix),
        cases.points_in(slab, cases.HEAD),
    )
    assert (
        np.linalg.norm(
            scans.mapped(matrix - cases.rigid_motion(3, 10, 10, 1), points), axis=1
        ).mean()
        <= 0.2
    )


def test_slices_in_oblique_planes():
    pair, planes = (
        cases.rigid_pair(SHAPES[0]),
        [cases.rigid_motion(3, 70, 90, seed) for seed in (0, 1)],
    )
    lift = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1]])[:, 1:]
    matrices = [
        np.insert(plane @ lift @ pair.fixed.matrix, 0, plane[:, 2], axis=1) for plane in planes
    ]
    planes[1], matrices[1] = (
        planes[0] @ FAR,
        planes[0] @ FAR @ np.linalg.inv(planes[0]) @ matrices[0],
    )
    transform = register(
        *(Scan(s.voxels[None], m) for s, m in zip((pair.fixed, pair.moving), matrices, strict=True))
    ).transform
    start, truth = (
        scans.mapped(plane, np.pad(p, ((0, 0), (0, 1))))
        for plane, p in zip(planes, (pair.points, pair.truth), strict=True)
    )
    assert np.linalg.norm(transform(start) - truth, axis=1).mean() <= 0.05


@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_a_mask_on_its_own_grid_leaves_out_what_moved_otherwise(side):
    pair = cases.rigid_pair(SMALL)
    scan, stays = getattr(pair, side), np.indices(SMALL)[2] < 42
    images = {
        "fixed": pair.fixed,
        "moving": pair.moving,
        side: scan.like(np.where(stays, scan.voxels, np.roll(scan.voxels, 3, 1))),
    }
    # Coarser, and with a direction that differs by rounding.
    mask = voxkiln.Image(
        stays[::2, ::2, ::2],
        cases.rigid_motion(3, 1e-4, 0, 0) @ scan.matrix @ np.diag([2, 2, 2, 1]),
    )
    assert pair.error(register(**images, **{f"{side}_mask": mask}).transform) <= 0.15
    assert pair.error(register(**images).transform) > 1


@pytest.mark.parametrize("transform", ["rigid", "deformable"])
def test_unrelated_images_fail(transform):
    head = cases.rigid_pair(SMALL).fixed
    registration = voxkiln.Registration(image(head), transform=transform)
    registration.start(image(cases.noisy(head.like(0 * head.voxels), 1, 9)))
    for call in registration.run, registration.run, lambda: registration.transform:
        with pytest.raises(voxkiln.NoResultError, match="failed"):
            call()
    assert not registration.report.converged


def test_stepping_shows_the_way_and_ends_on_the_same_bits():
    pair = cases.warped_pair(SHAPES[0])
    registration, errors = voxkiln.Registration(image(pair.fixed), transform="deformable"), []
    registration.start(image(pair.moving))
    while not registration.run(steps=3):
        errors.append(pair.error(registration.transform))
    stepped = registration.transform
    registration.start(image(pair.moving))
    registration.run()
    assert len(errors) > 5 and errors[-1] < errors[0] / 4
    assert np.array_equal(stepped.field()[1], registration.transform.field()[1])


@pytest.mark.scans
@pytest.mark.parametrize("contrast", ["T1", "T2"])
def test_capture_range(contrast):
    fixed, moving = real("t1-t2/T1.nii.gz"), real(f"t1-t2/{contrast}.nii.gz")
    registration, points = voxkiln.Registration(image(fixed)), cases.points_in(fixed, 40)
    centre = np.eye(4) + np.outer([*points.mean(0), 0], [0, 0, 0, 1])
    misses = []
    for seed, (turn, shift) in enumerate(np.random.default_rng(0).uniform(size=(100, 2))):
        motion = centre @ cases.rigid_motion(3, 45 * turn, 50 * shift, seed) @ np.linalg.inv(centre)
        registration.start(image(moved(moving, motion)))
        registration.run()
        misses.append(
            np.linalg.norm(
                registration.transform(points) - scans.mapped(motion, points), axis=1
            ).mean()
        )
    print(f"{np.sum(np.less(misses, 1))} within 1 mm, median {np.median(misses):.3f} mm")
    assert np.sum(np.less(misses, 1)) >= 98


@pytest.mark.scans
def test_the_oblique_loop_closes():
    heads = [
        real(f"oblique-head/{name}.nii.gz") for name in ("study1_T1W", "study1_FLAIR", "study2_T1W")
    ]
    start = points = cases.points_in(heads[0], heads[0].voxels.mean())
    for fixed, moving in itertools.pairwise([*heads, heads[0]]):
        points = register(fixed, moving).transform(points)
    print(f"{np.linalg.norm(points - start, axis=1).mean():.3f} mm")
    assert np.linalg.norm(points - start, axis=1).mean() <= 0.5


@pytest.mark.scans
def test_liver_landmarks():
    def landmarks(name):
        words = (
            (scans.DATA / f"registration/{name}LMliver.vtk").read_text().split("POINTS")[1].split()
        )
        return np.array(words[2 : 2 + 3 * int(words[0])], float).reshape(-1, 3)

    errors = []
    for name in "liver18/cyc_1_10", "liver18/cyc_3_10", "liver19/cyc_1_6", "liver19/cyc_1_9":
        master = f"{name[:7]}/exhMaster"
        pair = cases.Pair(
            real(f"{master}.mha"), real(f"{name}.mha"), landmarks(master), landmarks(name)
        )
        errors.append(error(pair, transform="deformable"))
    print(errors, np.mean(errors))
    assert np.mean(errors) <= 1.9


@pytest.mark.scans
def test_two_people():
    fixed, moving = cases.nirep(1)[0], cases.nirep(2)[0]
    transform = register(fixed, moving, transform="deformable", preset="inter-subject").transform
    dice, roughness, least_jacobian = overlap_and_roughness(transform, 1, 2)
    inverse, residual = transform.inverse(voxkiln.Grid(moving.voxels.shape, moving.matrix))
    points = cases.points_in(fixed, 0)
    miss = np.linalg.norm(inverse(transform(points)) - points, axis=1).mean()
    print(dice, roughness, least_jacobian, miss, residual)
    assert miss <= 0.1 and residual.mean <= 0.1
    # greedy reaches 0.699 on this pair.
    assert dice >= 0.699 and roughness <= 0.65 and least_jacobian > 0
