"""The command on saved transforms, with SimpleITK and nitransforms as the judges."""

import os
import sys
from pathlib import Path

import nibabel
import nitransforms
import numpy as np
import pytest
import SimpleITK as sitk
from nitransforms.io.lta import FSLinearTransform
from scipy import ndimage

import cases
import scans
from cuts import assert_no_cut_is_misread
from sample_files import voxels

POINTS = np.random.default_rng(0).uniform(-9, 9, (20, 3))
RAS = np.diag([-1.0, -1, 1, 1])


def texture(shape, spacing, degrees, seed=0):
    """A smooth image on an oblique grid around the origin. It fades to zero at its faces."""
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    for index, side in zip(np.indices(shape), shape, strict=True):
        values *= np.sin(np.pi * index / (side - 1)) ** 2
    matrix = cases.rigid_motion(len(shape), degrees, 2, seed) @ cases.centred(shape, spacing)
    return scans.Scan((100 * values / values.std()).astype(np.float32), matrix)


@pytest.fixture
def images(command):
    """Of which one is left-handed, as FSL treats the two kinds apart."""
    texture((20, 22, 24), [1.5, 1.2, 1.1], 20).save("fixed.nii")
    texture((26, 23, 30), [1.2, 1.4, -1], 35, 1).save("moving.nii")


def affine(seed=0, dimensions=3):
    random = np.random.default_rng(seed)
    matrix = np.eye(dimensions) + random.uniform(-0.1, 0.1, (dimensions, dimensions))
    return sitk.AffineTransform(matrix.ravel(), *random.uniform(-2, 2, (2, dimensions)).tolist())


def warp(seed=0, dimensions=3):
    """Displacements of up to about 3 mm, on a grid that covers the images."""
    shape, spacing = (30, 32, 34)[:dimensions], [2, 1.9, 1.8][:dimensions]
    parts = [texture(shape, spacing, 10, seed + axis) for axis in range(dimensions)]
    smooth = [parts[0].like(ndimage.gaussian_filter(part.voxels, 2) / 100) for part in parts]
    return sitk.Cast(sitk.Compose([part.simpleitk() for part in smooth]), sitk.sitkVectorFloat64)


def field(seed=0, dimensions=3):
    return sitk.DisplacementFieldTransform(warp(seed, dimensions))


def spline(seed=0, dimensions=3, order=3):
    made = sitk.BSplineTransformInitializer(warp(0, dimensions), [3] * dimensions, order)
    made.SetParameters(np.random.default_rng(seed).normal(0, 1.5, made.GetNumberOfParameters()))
    return made


def in_turn(*transforms):
    return sitk.CompositeTransform(transforms[::-1])


def mapped(command, *words, points=POINTS):
    np.savetxt("points.csv", points, delimiter=",")
    return np.array(command("map", *words, "--points", "points.csv")["points"])


def assert_maps_as(truth, command, *words, tolerance=1e-4):
    points = POINTS[:, : truth.GetDimension()]
    expected = np.apply_along_axis(truth.TransformPoint, 1, points)
    assert np.abs(expected - points).max() > 0.5
    assert np.abs(mapped(command, *words, points=points) - expected).max() < tolerance


def applied(command, *words, moving="moving.nii", reference="fixed.nii"):
    command("apply", *words, moving, "--reference", reference, "-o", "ours.nii")
    return voxels("ours.nii")


def assert_resamples_as(truth, command, *words):
    """The values reach about 500."""
    theirs = sitk.Resample(sitk.ReadImage("moving.nii"), sitk.ReadImage("fixed.nii"), truth)
    assert np.abs(applied(command, *words) - sitk.GetArrayFromImage(theirs)).max() < 0.05


KINDS = {"a": affine, "f": field, "s": spline}


@pytest.mark.parametrize("kinds", ["s", "af", "fa", "ff", "as", "sa", "fs", "sf", "afasf"])
def test_a_composite_in_any_order_and_the_same_as_a_chain(command, images, kinds):
    parts = [KINDS[kind](seed) for seed, kind in enumerate(kinds)]
    names = [f"{seed}.h5" for seed in range(len(parts))]
    for part, name in zip([in_turn(*parts), *parts], ["all.h5", *names], strict=True):
        sitk.WriteTransform(part, name)
    for words in ["all.h5"], names:
        assert_maps_as(in_turn(*parts), command, *words)
        assert_resamples_as(in_turn(*parts), command, *words)
    for name in "one.h5", "one.nii.gz":
        command("convert", *names, "--reference", "fixed.nii", "-o", name)
    assert_resamples_as(sitk.ReadTransform("one.h5"), command, *names)
    warped = sitk.ReadImage("one.nii.gz", sitk.sitkVectorFloat64)
    assert_resamples_as(sitk.DisplacementFieldTransform(warped), command, *names)


@pytest.mark.parametrize("kinds", ["a", "af", "fs"])
def test_pictures_take_2d_transforms(command, kinds):
    texture((40, 44), [0.7, 0.6], 20).save("fixed.nii")
    texture((46, 43), [0.6, 0.8], 35, 1).save("moving.nii")
    truth = in_turn(*(KINDS[kind](seed, 2) for seed, kind in enumerate(kinds)))
    sitk.WriteTransform(truth, "t.tfm")
    assert_maps_as(truth, command, "t.tfm")
    assert_resamples_as(truth, command, "t.tfm")
    command("convert", "t.tfm", "--reference", "fixed.nii", "-o", "warp.nii")
    assert_resamples_as(truth, command, "warp.nii")


@pytest.mark.parametrize(
    ("kind", "truth", "extra"),
    [
        ("MatrixOffsetTransformBase", affine(), ""),
        ("FixedCenterOfRotationAffineTransform", affine(), ""),
        ("ScalableAffineTransform", affine(), ""),
        ("Rigid3DTransform", affine(), ""),
        ("BSplineDeformableTransform", spline(), ""),
        (None, spline(order=1), ""),
        (None, sitk.Similarity3DTransform(1.1, (0, 0.6, 0.8), 0.2, (1, 2, 3), (4, 5, 6)), ""),
        (None, sitk.ScaleSkewVersor3DTransform([1.1] * 3, [0.1] * 6, (0, 0, 1), 0.3), ""),
        (None, sitk.TranslationTransform(2, (3, 4)), "# A remark\n\n"),
    ],
)
def test_each_kind_of_itks_in_text(command, kind, truth, extra):
    sitk.WriteTransform(truth, "t.txt")
    text = Path("t.txt").read_text().replace(truth.GetName(), kind or truth.GetName())
    Path("T.TXT").write_text(text + extra, "utf-8-sig", newline="\r\n")
    assert_maps_as(truth, command, "T.TXT")


def test_a_composite_of_kinds_that_simpleitk_has_no_class_for(command):
    truth = in_turn(affine(), field())
    sitk.WriteTransform(truth, "t.tfm")
    Path("t.tfm").write_text(Path("t.tfm").read_text().replace(" Affine", " ScalableAffine"))
    assert_maps_as(truth, command, "t.tfm")


@pytest.mark.parametrize("name", ["T.H5", "T.MAT", "T.TFM"])
def test_endings_in_upper_case(command, name):
    sitk.WriteTransform(affine(), "t.tfm")
    command("convert", "t.tfm", "-o", name)
    assert_maps_as(affine(), command, name)


def test_what_ants_leaves_and_its_inverse(command, images):
    sitk.WriteImage(warp(), "1Warp.nii.gz")
    sitk.WriteTransform(affine(), "0GenericAffine.mat")
    assert_resamples_as(in_turn(field(), affine()), command, "1Warp.nii.gz", "0GenericAffine.mat")
    words = ["0GenericAffine.mat", "1Warp.nii.gz", "--invert-part", 1]
    assert_resamples_as(in_turn(affine().GetInverse(), field()), command, *words)
    command.fails("no such transform", "map", *words, "--invert-part", 3, "--point", "0,0,0")


@pytest.mark.parametrize("kinds", ["a", "fa", "af", "s", "ff"])
def test_the_inverse_brings_points_back(command, kinds):
    parts = [KINDS[kind](seed) for seed, kind in enumerate(kinds)]
    names = [f"{seed}.h5" for seed in range(len(parts))]
    for part, name in zip(parts, names, strict=True):
        sitk.WriteTransform(part, name)
    there = np.apply_along_axis(in_turn(*parts).TransformPoint, 1, POINTS)
    assert np.abs(mapped(command, *names, "--invert", points=there) - POINTS).max() < 0.005


def test_a_field_that_folds_has_no_inverse(command):
    sitk.WriteImage(sitk.Compose([sitk.VectorIndexSelectionCast(warp(), 0) * 30] * 3), "w.nrrd")
    command.fails("has no inverse", "map", "w.nrrd", "--invert", "--point", "0,0,0")


def test_a_point_that_nothing_maps_to_has_no_inverse(command):
    """The field ends at x = 9.5, and has moved all before that back to 6.5."""
    vectors = sitk.GetImageFromArray(np.broadcast_to([-3.0, 0, 0], (10, 10, 10, 3)), True)
    sitk.WriteImage(vectors, "w.nrrd")
    found = mapped(command, "w.nrrd", "--invert", points=[(5, 4, 4), (20, 4, 4)])
    assert np.allclose(found, [(8, 4, 4), (20, 4, 4)])
    command.fails("no inverse there", "map", "w.nrrd", "--invert", "--point", "8,4,4")


def through_nitransforms(transform):
    """Outside the moving image it gives zero, where ours has a faded edge."""
    transform.reference = "fixed.nii"
    return nitransforms.apply(transform, nibabel.load("moving.nii"), order=1).get_fdata().T


@pytest.mark.parametrize(("name", "kind"), [("t.mat", "fsl"), ("t.fsl", "fsl"), ("t.lta", "fs")])
def test_fsls_and_freesurfers_matrices_both_ways(command, images, name, kind):
    rows = np.eye(4)
    rows[:3] = np.random.default_rng(0).uniform(-0.1, 0.1, (3, 4)) * [1, 1, 1, 20] + rows[:3]
    theirs = nitransforms.Affine(rows, reference="fixed.nii")
    theirs.to_filename(name, kind, moving=nibabel.load("moving.nii"))
    image = through_nitransforms(theirs)
    assert np.abs(applied(command, name) - image).max() < 0.05
    spaces = ["--reference", "fixed.nii", "--moving", "moving.nii"]
    back = ["--reference", "moving.nii", "--moving", "fixed.nii", "--invert"]
    there = scans.mapped(RAS @ rows @ RAS, POINTS)
    assert np.allclose(mapped(command, name, *back, points=there), POINTS, atol=1e-3)

    command("convert", name, *spaces, "-o", "t.h5")
    asked = ["--matrix-format", "fsl"] * name.endswith(".mat")
    command("convert", "t.h5", *spaces, *asked, "-o", f"ours{name}")
    ours = nitransforms.linear.load(f"ours{name}", kind, "fixed.nii", "moving.nii")
    assert np.abs(through_nitransforms(ours) - image).max() < 0.05


def test_flirts_matrix_acts_on_voxels_whose_first_axis_it_may_have_turned(command):
    """By FLIRT's own rule, with no other program between: a right-handed x is reversed."""
    values = np.random.default_rng(0).random((8, 6, 5), np.float32)
    nibabel.save(nibabel.Nifti1Image(values, np.diag([2, 3, 4, 1])), "a.nii")
    Path("t.mat").write_text("1  0  0  2  \n0  1  0  3  \n0  0  1  0  \n0  0  0  1  \n")
    moved = applied(command, "t.mat", moving="a.nii", reference="a.nii").T
    assert np.allclose(moved[:-1, 1:], values[1:, :-1], atol=1e-5)


def test_an_lta_names_the_moving_image_as_its_source_and_may_map_voxels(command, images):
    sitk.WriteTransform(affine(), "t.tfm")
    command("convert", "t.tfm", "--reference", "fixed.nii", "--moving", "moving.nii", "-o", "t.lta")
    lta = FSLinearTransform.from_filename("t.lta")
    source, target = (nibabel.load(name).affine for name in ("moving.nii", "fixed.nii"))
    assert np.allclose(
        [lta["src"].as_affine(), lta["dst"].as_affine()], [source, target], atol=1e-4
    )
    lta.structarr["m_L"], lta.structarr["type"] = np.linalg.inv(target) @ lta["m_L"] @ source, 0
    lta.to_filename("voxels.lta")
    assert_maps_as(affine(), command, "voxels.lta", tolerance=1e-3)


def test_flirt_does_not_reverse_an_image_that_has_no_orientation(command):
    values = np.random.default_rng(0).random((8, 6, 5), np.float32)
    image = nibabel.Nifti1Image(values, None)
    image.header.set_zooms((2, 3, 4))
    nibabel.save(image, "a.nii")
    rows = np.eye(4) + np.outer([2, 3, 0, 0], [0, 0, 0, 1])
    np.savetxt("t.mat", rows)
    moved = applied(command, "t.mat", moving="a.nii", reference="a.nii").T
    assert np.allclose(moved[1:, 1:], values[:-1, :-1], atol=1e-5)
    command("convert", "t.mat", "--reference", "a.nii", "--moving", "a.nii", "-o", "t.fsl")
    assert np.allclose(np.loadtxt("t.fsl"), rows)


def test_an_lta_may_name_a_volume_with_spaces(command, images):
    sitk.WriteTransform(affine(), "t.tfm")
    command("convert", "t.tfm", "--reference", "fixed.nii", "--moving", "moving.nii", "-o", "t.lta")
    Path("u.lta").write_text(Path("t.lta").read_text().replace("unknown", "/My Scans/T1 = a.mgz"))
    assert_maps_as(affine(), command, "u.lta")


@pytest.mark.parametrize("is_composite", [False, True])
@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("4 \N{MINUS SIGN}5 6", "5' is not a number"),
        ("4\N{NO-BREAK SPACE}5 6", "is not a number"),
        ("4 nan 6", "'nan' is not a number"),
        ("4 5 6mm", "'6mm' is not a number"),
        ("4 5", "5 parameters, and needs 6"),
        ("4 5 6 7", "7 parameters, and needs 6"),
    ],
)
def test_parameters_that_itk_would_make_up(command, is_composite, typed, cause):
    rigid = sitk.Euler3DTransform((0, 0, 0), 0.5, 0, 0, (4, 5, 6))
    sitk.WriteTransform(in_turn(rigid, affine()) if is_composite else rigid, "t.tfm")
    Path("t.tfm").write_text(Path("t.tfm").read_text().replace(" 4 5 6", f" {typed}"), "utf-8")
    command.fails(cause, "map", "t.tfm", "--point", "1,2,3")


def test_each_linear_kind_is_read_with_its_own_count_of_parameters(command):
    kinds = "Euler2D Similarity2D Euler3D Versor VersorRigid3D Similarity3D ScaleVersor3D "
    kinds += "ComposeScaleSkewVersor3D ScaleSkewVersor3D"
    sized = [kind(n) for kind in (sitk.TranslationTransform, sitk.ScaleTransform) for n in (2, 3)]
    for identity in *sized, *(getattr(sitk, f"{kind}Transform")() for kind in kinds.split()):
        sitk.WriteTransform(identity, "t.tfm")
        assert np.allclose(mapped(command, "t.tfm"), POINTS)


def test_a_composite_that_ends_before_its_first_part(command):
    sitk.WriteTransform(in_turn(affine()), "t.tfm")
    Path("t.tfm").write_text(Path("t.tfm").read_text().partition("#Transform 1")[0])
    command.fails("truncated", "map", "t.tfm", "--point", "1,2,3")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize("name", [b"caf\xe9/t.h5", b"caf\xe9.tfm", b"caf\xe9/\xe9.MAT"])
def test_a_name_that_is_not_utf8(command, name):
    os.mkdir(b"caf\xe9")
    sitk.WriteTransform(affine(), "t.tfm")
    command("convert", "t.tfm", "-o", os.fsdecode(name))
    assert_maps_as(affine(), command, os.fsdecode(name))


def test_a_2d_field_is_not_applied_to_one_slice_of_a_volume(command, images):
    sitk.WriteTransform(field(0, 2), "flat.h5")
    sitk.WriteTransform(affine(), "t.tfm")
    words = ["moving.nii", "--reference", "fixed.nii", "-o", "o.nii"]
    command.fails("2D field", "apply", "flat.h5", *words)
    command.fails("2D field", "convert", "flat.h5", "t.tfm", "-o", "both.h5")


def test_a_warp_image_that_cannot_hold_the_grid_is_refused_before_the_work(command):
    """The work itself would fail on an image that is blank."""
    sheared = np.eye(4) + np.outer([0, 0.3, 0, 0], [0, 0, 1, 0])
    scans.Scan(np.zeros((20, 20, 20), np.float32), sheared).save("a.nrrd")
    command.fails("shear", "register", "a.nrrd", "a.nrrd", "-o", "warp.nii")


def test_a_bare_matrix_is_asked_about(command):
    np.savetxt("t.txt", np.eye(4) + np.outer([1, 2, 3, 0], [0, 0, 0, 1]))
    command.fails("--matrix-format (fsl or ras)", "map", "t.txt", "--point", "0,0,0")
    assert np.allclose(mapped(command, "t.txt", "--matrix-format", "ras"), POINTS - (1, 2, -3))


@pytest.mark.parametrize(("name", "kind"), [("t.fsl", "fsl"), ("t.lta", "fs"), ("t.nii.gz", "itk")])
def test_nitransforms_applies_a_registration_as_we_do(command, name, kind):
    fixed = texture((36, 40, 44), [1.5, 1.2, 1.1], 20)
    fixed.save("fixed.nii")
    scans.Scan(fixed.voxels, cases.rigid_motion(3, 5, 2, 1) @ fixed.matrix).save("moving.nii")
    options = ["--preset", "same-subject"] * (kind == "itk") + ["--resampled", "ours.nii"]
    command("register", "fixed.nii", "moving.nii", "-o", name, "--inverse", f"u{name}", *options)
    if kind == "itk":
        theirs = nitransforms.DenseFieldTransform.from_filename(name, "itk")
    else:
        theirs = nitransforms.linear.load(name, kind, "fixed.nii", "moving.nii")
    assert np.abs(through_nitransforms(theirs) - voxels("ours.nii")).max() < 0.05
    assert np.abs(voxels("ours.nii") - fixed.voxels).max() < 10
    back = applied(command, f"u{name}", moving="fixed.nii", reference="moving.nii")
    assert np.abs(back - fixed.voxels).max() < 10
    if kind != "itk":
        words = ["fixed.nii", "moving.nii", "--initial", name, "--no-search", "-o", "again.h5"]
        report = command("register", *words)
        assert report["metric_before"] == pytest.approx(report["metric_after"], abs=0.01)


def test_transforms_that_cannot_be_used_name_the_true_cause(command, images):
    sitk.WriteTransform(affine(), "t.tfm")
    text = Path("t.tfm").read_text()
    np.savetxt("flirt.mat", np.eye(4))
    np.savetxt("flat.fsl", np.diag([1, 1, 0, 1]))
    written = {
        "TransformParameters.0.txt": '(Transform "EulerTransform")\n(NumberOfParameters 6)\n',
        "talairach.xfm": "MNI Transform File\nTransform_Type = Linear;\n",
        "two.txt": text + text,
        "commas.tfm": text.replace(".", ","),
        "plates.tfm": text.replace("AffineTransform", "ThinPlateSplineKernelTransform"),
    }
    for name, content in written.items():
        Path(name).write_text(content)
    for names, cause in [
        ("TransformParameters.0.txt", "elastix"),
        ("talairach.xfm", "not supported"),
        ("two.txt", "several transforms"),
        ("commas.tfm", "commas"),
        ("plates.tfm", "ThinPlateSplineKernelTransform_double_3_3 is not supported"),
        ("flat.fsl", "singular"),
        ("flirt.mat t.tfm", "needs the reference image and the moving one"),
        ("fixed.nii", "fixed.nii: "),
        ("none.h5", "No such file"),
    ]:
        words = ["apply", *names.split(), "moving.nii", "--reference", "fixed.nii", "-o", "o.nii"]
        assert "damaged" not in command.fails(cause, *words)
    sitk.WriteTransform(spline(), "s.tfm")
    command.fails("--reference", "convert", "s.tfm", "-o", "s.h5")
    command.fails("holds no field", "convert", "s.tfm", "--reference", "fixed.nii", "-o", "s.lta")
    command.fails(
        "be linear", "register", "fixed.nii", "fixed.nii", "--initial", "s.tfm", "-o", "r.h5"
    )


@pytest.mark.parametrize("name", ["in.fsl", "in.lta", "in.nii.gz"])
def test_a_truncated_transform_of_another_program(command, images, name):
    sitk.WriteTransform(affine(), "t.tfm")
    spaces = ["--reference", "fixed.nii", "--moving", "moving.nii"]
    command("convert", "t.tfm", *spaces, "-o", name)
    words = ["map", name, *spaces, "--point", "3,3,3"]
    assert_no_cut_is_misread(command, [Path(name)], words, lambda report: report["points"])


@pytest.mark.parametrize("name", ["in.tfm", "in.mat", "in.h5", "in.field.tfm", "in.field.h5"])
def test_a_truncated_transform(command, name):
    transform = sitk.Euler3DTransform((1.25, 2.25, 3.25), 0.1, 0.2, 0.3, (4.5, 5.5, 6.5))
    if "field" in name:
        vectors = sitk.GetImageFromArray(np.random.default_rng(0).random((4, 4, 4, 3)), True)
        transform = sitk.CompositeTransform([transform, sitk.DisplacementFieldTransform(vectors)])
    sitk.WriteTransform(transform, name)
    words = ["map", name, "--point", "3,3,3"]
    assert np.allclose(command(*words)["points"], [transform.TransformPoint((3, 3, 3))], atol=1e-4)
    assert_no_cut_is_misread(command, [Path(name)], words, lambda report: report["points"])
