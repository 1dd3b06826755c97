"""The command's outputs appear whole or not at all, and a failure harms no earlier one."""

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import cases
import scans
from kspace import noise, radial, write_cfl, write_trajectory
from sample_files import SEGMENT, ball, scan_in, voxels, write_dicom

REGISTER = ["register", "a.nii", "a.nii", "--transform", "deformable"]
# This fails as soon as the work starts, so any other message came before that.
FUTILE = ["segment", "a.nii", "--seed", "1,1,1", *SEGMENT[2:]]


def as_a_plain_user():
    """Root's next program loses the right to write everywhere. Others never had it."""
    drop_from_bounding_set, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("-o fine.nii", "no seed could grow"),
        ("-o no/out.nii", "no/out.nii cannot be written: No such file"),
        ("-o a.nii/out.nii", "Not a directory"),
        ("-o folder.nii", "it is a folder"),
        ("-o pipe.nii", "not a regular file"),
        ("-o locked.nii", "Permission denied"),
        ("-o closed/out.nii", "Permission denied"),
        (f"-o {300 * 'x'}.nii", "too long"),
        ("-o out.xyz", "ending"),
        ("-o out.png", "one slice"),
        ("-o out.vtk", "orientation"),
        ("-o out.nii --field out.dcm", "cannot hold"),
        ("-o out.nii --field ./out.nii", "two outputs"),
        ("-o out.mhd --field out.nhdr", "out.raw cannot be written: two outputs"),
        ("-o out.hdr --field out.img", "two outputs"),
        ("-o folder.mhd", "folder.raw cannot be written: it is a folder"),
        ("-o locked.hdr", "locked.img cannot be written: Permission denied"),
    ],
    ids=lambda words: words[:30],
)
def test_an_image_that_cannot_be_written_is_found_before_the_work(command, outputs, cause):
    ball().save("a.nii")
    for name in "folder.nii", "folder.raw":
        os.mkdir(name)
    os.mkdir("closed", 0o555)
    os.mkfifo("pipe.nii")
    for name in "locked.nii", "locked.img":
        Path(name).touch(0o444)
    command.fails(cause, *FUTILE, *outputs.split(), preexec_fn=as_a_plain_user)


def test_other_outputs_that_cannot_be_written_are_found_before_the_work(command):
    flat = scans.Scan(np.zeros((40, 40), np.int16), np.eye(3))
    flat.save("a.nii")
    os.mkdir("folder.hdr")
    write_trajectory("traj", np.full((4, 8, 2), np.nan))
    write_cfl("data", noise((2, 4, 8, 1), 0))
    register = [*REGISTER, "--fixed-mask", "a.nii", "-o"]
    recon = ["recon", "traj", "data", "--size", "8,8", "-o"]
    for cause, words in [
        ("mask is empty", [*register, "t.h5"]),
        ("t.png cannot be written", [*register, "t.png"]),
        ("try .h5", [*register, "t.xyz"]),
        ("try .h5", [*register, "t.lta"]),
        ("try .h5", [*register, "t.mat"]),
        ("cannot be written", [*register, "t.h5", "--inverse", "no/t.h5"]),
        ("voxels' type", [*register, "t.h5", "--jacobian", "j.png"]),
        ("voxels' type", [*register, "t.h5", "--resampled", "r.png", "--interpolation", "label"]),
        ("JPEG would change", ["segment", "a.nii", "--seed", "99,99", "-o", "mask.jpg"]),
        ("not finite", [*recon, "x"]),
        ("folder.hdr cannot be written", [*recon, "folder"]),
        ("two outputs", [*recon, "x", "--save-maps", "x.cfl"]),
    ]:
        command.fails(cause, *words)


@pytest.mark.parametrize(
    "words",
    [
        "segment a.nii -o a.nii",
        "segment a.nii -o folder/../a.nii",
        "segment link.nii -o a.nii",
        "segment a.nii -o mask.nii --field a.nii",
        "segment a.nii --barrier b.mhd -o b.mhd",
        "segment b.mhd -o b.nhdr",
        "segment c.hdr -o c.img",
        "segment folder -o folder/1.2.3.7.dcm",
        "register a.nii b.mhd -o t.h5 --resampled b.mhd",
        "register a.nii b.mhd -o a.nii",
        "register a.nii a.nii --initial t.tfm -o t.tfm",
        "register a.nii a.nii --moving-mask c.hdr -o t.h5 --jacobian c.hdr",
        "apply t.tfm a.nii --reference b.mhd -o a.nii",
        "apply t.tfm a.nii --reference b.mhd -o b.mhd",
        "apply warp.nii a.nii --reference a.nii -o warp.nii",
        "convert t.tfm --invert -o t.tfm",
    ],
)
def test_no_output_or_its_companion_replaces_an_input(command, words):
    scan = scans.Scan(ball().voxels, cases.centred(ball().voxels.shape, [1, 1, 1]))
    for name in "a.nii", "b.mhd", "c.hdr":
        scan.save(name)
    write_dicom(scan, "folder")
    os.symlink("a.nii", "link.nii")
    sitk.WriteTransform(sitk.AffineTransform(3), "t.tfm")
    sitk.WriteImage(sitk.Image([2, 2, 2], sitk.sitkVectorFloat32), "warp.nii")
    command.fails("would replace the input", *words.split(), *SEGMENT * words.startswith("segment"))


def test_an_empty_name_is_an_error(command):
    words = [
        "segment",
        ball().save("a.nii"),
        "-o",
        "out.nii",
        "--field",
        "f.nii",
        "--region",
        "a.nii",
    ]
    for place in 1, 3, 5, 7:
        command.fails("name is empty", *words[:place], "", *words[place + 1 :], *SEGMENT)


def test_a_tilted_gantrys_shear_is_kept_or_refused(command):
    scan = ball()
    sheared = scan.matrix.copy()
    sheared[:3, 0] += 0.5 * sheared[:3, 1]
    write_dicom(scan, "tilted", placing=scans.Scan(scan.voxels, sheared))
    command("segment", "tilted", *SEGMENT, "-o", "mask.nrrd")
    assert np.allclose(scan_in("mask.nrrd").matrix, sheared, atol=1e-3)
    command.fails("shear", "segment", "tilted", *SEGMENT, "-o", "mask.nii")


@contextlib.contextmanager
def limit_files(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def assert_a_full_disk_harms_nothing(command, words):
    """Wherever the disk fills up within the largest output, whether it is new or not."""
    inputs = set(Path().iterdir())
    command(*words)
    outputs = set(Path().iterdir()) - inputs
    size = max(path.stat().st_size for path in outputs)
    # These formats hold fresh identifiers, so the next file may be a few bytes shorter.
    missing = 64 if any(path.suffix in (".dcm", ".mnc") for path in outputs) else 1
    for limit in size - missing, size * 3 // 4, size // 3, 0:
        for path in outputs:
            if limit > size // 2:
                path.write_text("an earlier result")
            else:
                path.unlink(missing_ok=True)
        # HDF5 crashes at exit after a failed write, unless the process ends as the command does.
        if limit == size // 3 or any(path.suffix in (".h5", ".mnc") for path in outputs):
            command.fails("cannot be written", *words, preexec_fn=limit_files(limit).__enter__)
        else:
            with limit_files(limit):
                command.fails("cannot be written", *words)


ENDINGS = "nii nii.gz hdr nrrd nhdr mha mhd vtk gipl gipl.gz mrc mnc tif dcm png jpg bmp"


@pytest.mark.parametrize("ending", ENDINGS.split())
def test_a_full_disk_under_an_image(command, ending):
    shape = (150, 200) if ending in ("png", "jpg", "bmp", "dcm") else (6, 50, 70)
    values = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    sitk.WriteImage(sitk.GetImageFromArray(values), "a.nii")
    sitk.WriteTransform(sitk.AffineTransform(len(shape)), "same.tfm")
    words = ["apply", "same.tfm", "a.nii", "--reference", "a.nii", "-o", f"out.{ending}"]
    words += ["--interpolation", "linear" if ending == "jpg" else "nearest"]
    assert_a_full_disk_harms_nothing(command, words)
    command(*words)
    # SimpleITK reads a grey BMP as three equal colours.
    written = voxels(f"out.{ending}").reshape(*shape, -1)[..., 0]
    assert np.abs(written - values.astype(int)).max() <= 20 * (ending == "jpg")


@pytest.mark.parametrize(
    "outputs",
    [
        "--transform rigid -o t.mat",
        "--transform rigid -o t.h5",
        "--transform rigid -o t.tfm --inverse u.tfm --resampled r.mhd --jacobian j.hdr",
        "--transform deformable -o t.h5",
        "--transform deformable -o t.tfm",
        "--transform deformable -o t.nii.gz",
        "--transform rigid -o t.lta --inverse u.fsl",
    ],
)
def test_a_full_disk_under_a_registration(command, outputs):
    cases.rigid_pair((64, 64)).fixed.save("a.nii")
    assert_a_full_disk_harms_nothing(command, [*REGISTER[:3], *outputs.split()])


def test_a_full_disk_under_bart_pairs(command):
    write_trajectory("traj", radial((16, 16), 8, 32))
    write_cfl("data", noise((2, 8, 32, 1), 0))
    words = ["recon", "traj", "data", "--size", "16,16", "--method", "gridding"]
    assert_a_full_disk_harms_nothing(command, [*words, "-o", "x", "--save-maps", "maps"])


def test_a_report_that_cannot_be_printed_brings_the_old_files_back(command):
    ball().save("a.nii")
    Path("out.raw").write_text("an earlier result")
    reading, writing = os.pipe()
    os.close(reading)
    words = ["segment", "a.nii", *SEGMENT, "-o", "out.mhd", "--field", "field.nii"]
    command.fails("standard output", *words, stdout=writing)
    os.close(writing)


@contextlib.contextmanager
def at_work(command):
    """A registration with many outputs, of which some exist, stopped after it has begun."""
    pair = cases.warped_pair((256, 256))
    files = pair.fixed.save("a.nii"), pair.moving.save("b.nii")
    for name in "t.h5", "r.mhd", "j.img":
        Path(name).write_text("an earlier result")
    outputs = ["-o", "t.h5", "--inverse", "u.tfm", "--resampled", "r.mhd", "--jacobian", "j.hdr"]
    words = [command.program, "register", *files, *REGISTER[3:], *outputs, "--verbose"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert any("evaluations" in line for line in process.stderr)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
        process.last_words = process.stderr.read()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_during_the_work_leaves_nothing(command, name):
    with at_work(command) as process:
        process.send_signal(signal.Signals[name])
    if name != "SIGKILL":
        assert process.returncode == 1 and "interrupted" in process.last_words
    assert set(map(str, command.files())) == {"a.nii", "b.nii", "t.h5", "r.mhd", "j.img"}
    assert list(command.files().values()).count(b"an earlier result") == 3


def test_a_last_output_that_cannot_move_into_place_brings_the_old_files_back(command):
    with at_work(command) as process:
        os.mkdir("j.hdr")
        before = command.files()
    assert process.returncode == 1 and "j.hdr cannot be written" in process.last_words
    assert command.files() == before


def test_a_signal_while_the_outputs_are_written_leaves_nothing(command):
    values = np.random.default_rng(0).random((1500, 1500), np.float32)
    sitk.WriteImage(sitk.GetImageFromArray(values), "a.nii")
    sitk.WriteTransform(sitk.AffineTransform(2), "same.tfm")
    Path("out.nii.gz").write_text("an earlier result")
    before = command.files()
    words = ["apply", "same.tfm", "a.nii", "--reference", "a.nii", "-o", "out.nii.gz"]

    def is_writing():
        with contextlib.suppress(FileNotFoundError):
            return any(path.stat().st_size > 9999 for path in Path().glob(".voxkiln-*/*"))

    with subprocess.Popen([command.program, *words], stderr=subprocess.PIPE, text=True) as process:
        while not is_writing():
            assert process.poll() is None
        process.terminate()
        assert "interrupted" in process.stderr.read()
    assert process.returncode == 1 and command.files() == before
